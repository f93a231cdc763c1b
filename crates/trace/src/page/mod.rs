//! A trace as one self-contained web page.
