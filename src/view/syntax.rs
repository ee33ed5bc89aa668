//! Views as they are written.

use crate::codec::Decimal;
use crate::merge::Tiers;
use crate::source::Span;

#[derive(Debug, Clone)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

impl Name {
    pub fn is(&self, other: &str) -> bool {
        self.text.eq_ignore_ascii_case(other)
    }
}

#[derive(Debug)]
pub struct View {
    pub name: Name,
    /// The text of its statements.
    pub span: Span,
    pub source: Name,
    pub scope: Option<(Scope, Span)>,
    pub on_demand: bool,
    pub columns: Vec<Column>,
    /// The statements, with the WRITE that is implied if there is no other.
    pub body: Vec<Statement>,
    pub having: Vec<Statement>,
    /// Whether a statement could not be read. If so, nothing is reported as missing from the view.
    pub broken: bool,
}

#[derive(Debug)]
pub enum Scope {
    All,
    From { tiers: Tiers, feed: bool },
    AsOf(Expression),
}

#[derive(Debug)]
pub struct Column {
    pub name: Name,
    /// Its PIC and other clauses, a word at a time.
    pub clauses: Vec<String>,
    pub clauses_span: Span,
    pub role: Option<Role>,
    pub value: Option<Expression>,
    pub span: Span,
}

/// A column's part in a summary.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Group,
    Sum,
    Min,
    Max,
    First,
    Last,
    Calc,
}

#[derive(Debug)]
pub struct Statement {
    /// Its text, without that of the statements in it.
    pub span: Span,
    pub kind: StatementKind,
}

#[derive(Debug)]
pub enum StatementKind {
    /// SELECTIF, or with `keeps` false SKIPIF.
    Select {
        keeps: bool,
        condition: Expression,
    },
    If {
        branches: Vec<Branch>,
        otherwise: Vec<Statement>,
    },
    Lookup {
        search: Search,
        required: bool,
    },
    ForEach {
        search: Search,
        body: Vec<Statement>,
    },
    /// A COLUMN, by its position among the view's columns.
    Column(usize),
    Record {
        layout: Name,
        from: Option<Name>,
    },
    Set {
        field: Name,
        value: Expression,
    },
    Let {
        variable: Name,
        value: Expression,
    },
    Write(Write),
    Reject(Expression),
}

#[derive(Debug)]
pub struct Branch {
    pub span: Span,
    pub condition: Expression,
    pub body: Vec<Statement>,
}

#[derive(Debug)]
pub struct Search {
    pub alias: Name,
    pub source: Name,
    /// Whether the source is in braces, which in FOR EACH makes it an OCCURS table.
    pub braced: bool,
    pub key: Option<(Vec<Expression>, Span)>,
    pub as_of: Option<Expression>,
}

#[derive(Debug)]
pub struct Write {
    pub source: WriteSource,
    pub to: Medium,
    pub name: Name,
    /// The USEREXIT's name and parameter.
    pub exit: Option<(Name, Option<String>)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WriteSource {
    Input,
    Data,
    /// The columns, whatever RECORD has been executed. Only an implied WRITE has it.
    Columns,
}

/// What a WRITE writes to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Medium {
    Output,
    Entity,
    Pipe,
    Token,
}

impl Medium {
    pub fn name(self) -> &'static str {
        match self {
            Self::Output => "output",
            Self::Entity => "entity",
            Self::Pipe => "pipe",
            Self::Token => "token",
        }
    }
}

#[derive(Debug)]
pub struct Expression {
    pub span: Span,
    pub kind: ExpressionKind,
}

/// Runs of one operator are lists, so only parentheses and calls make an expression deep.
#[derive(Debug)]
pub enum ExpressionKind {
    Number(Decimal),
    Text(String),
    Hex(Vec<u8>),
    /// The text between braces.
    Reference(String),
    /// A function, or a bare word such as a date format.
    Call(Name, Vec<Expression>),
    Negative(Box<Expression>),
    Arithmetic(Box<Expression>, Vec<(Operator, Expression)>),
    Join(Vec<Expression>),
    /// A comparison, which holds if it does for any value on the right.
    Compare(Box<Expression>, Comparison, Vec<Expression>),
    Not(Box<Expression>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
    /// A mistake that has been reported.
    Broken,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Order(Order),
    Pattern(Pattern),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Equal,
    Unequal,
    Below,
    AtMost,
    Above,
    AtLeast,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    BeginsWith,
    EndsWith,
    Contains,
    Like,
}

/// Hands `visit` every statement of `body`, at any depth, in the written order.
pub fn each_statement<'a>(body: &'a [Statement], visit: &mut impl FnMut(&'a Statement)) {
    for statement in body {
        visit(statement);
        match &statement.kind {
            StatementKind::If { branches, otherwise } => {
                branches.iter().for_each(|branch| each_statement(&branch.body, visit));
                each_statement(otherwise, visit);
            }
            StatementKind::ForEach { body, .. } => each_statement(body, visit),
            _ => {}
        }
    }
}

impl View {
    pub fn writes(&self) -> Vec<&Write> {
        let mut writes = Vec::new();
        each_statement(&self.body, &mut |statement| {
            if let StatementKind::Write(write) = &statement.kind {
                writes.push(write);
            }
        });
        writes
    }

    /// The names that it looks into, but for tables.
    pub fn searched(&self) -> Vec<&Name> {
        let mut names = Vec::new();
        each_statement(&self.body, &mut |statement| match &statement.kind {
            StatementKind::Lookup { search, .. } => names.push(&search.source),
            StatementKind::ForEach { search, .. } if !search.braced => names.push(&search.source),
            _ => {}
        });
        names
    }

    pub fn rejects(&self) -> bool {
        let mut rejects = false;
        each_statement(&self.body, &mut |statement| {
            rejects |= matches!(statement.kind, StatementKind::Reject(_))
        });
        rejects
    }

    pub fn is_summary(&self) -> bool {
        self.columns.iter().any(|column| column.role.is_some())
    }
}
