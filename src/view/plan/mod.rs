//! Which views run in a job, and in which steps.
//!
//! A step reads one input: the merge of the entities, a file, or something that earlier steps
//! wrote. A pipe's readers run inside the step of its writers if they can; if not, the pipe waits
//! in a scratch file. A view of an entity that needs a finished output takes a further merge. That
//! merge silently *replays* the views that inserted records before, and only the last one stores.

mod books;
mod placing;
mod postings;
mod select;
mod steps;

pub use postings::Guard;
pub use select::Wanted;
pub use steps::{Demand, Plan, Root, Step, ViewGroup};
