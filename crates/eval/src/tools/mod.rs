//! The tools that agents work with, and the grants and sandbox that hold them.
