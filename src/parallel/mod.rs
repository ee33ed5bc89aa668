//! Work on several threads whose results keep their order, and a watch on those threads.

pub mod ordered;
pub mod watch;
