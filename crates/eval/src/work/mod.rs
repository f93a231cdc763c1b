//! Task graphs, gates, workspaces and proposed changes.
