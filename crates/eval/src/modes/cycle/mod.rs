//! `loop`.
