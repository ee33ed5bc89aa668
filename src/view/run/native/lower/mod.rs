//! Turns a block of statements into a Cranelift function.
//!
//! A method that returns `None` has met something that it has no code for. What it has made by then
//! only reads and checks, so its caller goes on from there to the interpreter.

mod builder;
mod digits;
mod memory;
mod number;
mod statement;
mod test;
mod text;

pub use statement::lower;
