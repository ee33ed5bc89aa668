//! Compiles fusions of views, and the bodies of FOR EACH loops, to machine code once they have run often.
//!
//! The interpreter is the definition of the language. Compiled code does only the usual case of a
//! statement: numbers that fit a machine word, and valid bytes. It checks before it stores, and at
//! anything unusual it has the interpreter carry out that one statement. So every wide number and
//! every message is the interpreter's.
//!
//! `lower` makes the instructions, `code` holds them, and `callbacks` is the way in and back out.
//! `shortcuts` spares the code most calls for the records of the current key.

mod callbacks;
mod code;
mod enter;
mod lower;
mod prepare;
mod scales;
mod shortcuts;

pub use code::Bodies;
pub use shortcuts::State;
