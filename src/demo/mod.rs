//! A small insurer's repository, rolled across a year, a week and a month end, as `keyroll demo`
//! builds it.

mod insurer;
mod story;

pub use story::{Demo, build};
