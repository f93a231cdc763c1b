//! A strict loopback model server.
