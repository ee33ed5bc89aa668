//! SAFR's logic text: `lexer` cuts it into tokens, and `parser` makes the `syntax` of those.

mod lexer;
mod parser;
mod syntax;

pub use lexer::{Token, lex};
pub use parser::parse;
pub use syntax::{Condition, Destination, Expression, Logic, Reference, Statement, Written};
