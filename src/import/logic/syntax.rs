//! Logic text as a tree.

use super::super::format::Storage;

#[derive(Default)]
pub struct Logic {
    pub comments: Vec<String>,
    pub statements: Vec<Statement>,
    /// The numbers of the columns that it reads.
    pub columns_read: Vec<usize>,
    pub has_prior: bool,
}

pub enum Statement {
    /// `COLUMN = …`, or with a number `COL.n = …`.
    Assign(Option<usize>, Expression),
    If(Condition, Vec<Statement>, Vec<Statement>),
    /// SELECTIF if it `selects`, or else SKIPIF. Without a condition it is SELECT or SKIP.
    Filter {
        selects: bool,
        condition: Option<Condition>,
    },
    Write(Option<Written>, Destination),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Written {
    Input,
    Data,
    /// The record that the format phase reads.
    Extract,
}

pub enum Destination {
    Default,
    Extract(usize),
    /// A logical file's name and a physical file's, with a dot between.
    File(String),
}

/// A field of the source record, or with a dot in its name one that a lookup path finds.
pub struct Reference {
    pub name: String,
    pub date: Option<Box<Expression>>,
    pub symbols: Vec<(String, Expression)>,
}

pub enum Expression {
    Number(String),
    Text(String),
    Field(Reference),
    Column(usize),
    /// The bytes as another type, or with `None` without their date format.
    Cast(Option<Storage>, Box<Expression>),
    Call(String, Vec<Expression>),
    /// A date format's name.
    Word(String),
    Negated(Box<Expression>),
    Parenthesised(Box<Expression>),
    /// Operands, each but the first with the operator before it.
    Chain(Box<Expression>, Vec<(String, Expression)>),
}

pub enum Condition {
    Compare(Expression, String, Expression),
    /// An IS… function.
    Is(String, Expression),
    Not(Box<Condition>),
    Parenthesised(Box<Condition>),
    /// Conditions that AND or OR joins.
    Joined(&'static str, Vec<Condition>),
}
