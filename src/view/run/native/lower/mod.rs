//! Turns a fusion of views, or a block of statements, into a Cranelift function.
//!
//! A method that returns `None` has met something that it has no code for. What it has made by then
//! only reads and checks, so its caller goes on from there to the interpreter.

mod builder;
mod date;
mod digits;
mod facts;
mod fusion;
mod memory;
mod number;
mod range;
mod search;
mod slot;
mod statement;
mod test;
mod text;
mod write;

pub use fusion::{Unit, lower};
