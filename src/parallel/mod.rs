//! Work on several threads whose results keep their order, and a watch on those threads.

mod in_order;
mod mutex;
pub mod ordered;
pub mod watch;

pub use in_order::InOrder;
pub use mutex::lock;
