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
    pub keeps: Vec<Keep>,
    pub at_blocks: Vec<AtBlock>,
    /// The columns after ORDER BY, each with whether it descends.
    pub order: Vec<(Name, bool)>,
    /// The paragraphs that nothing performs. The others stand in the places of their PERFORMs.
    pub idle_paragraphs: Vec<Name>,
    /// Whether a statement could not be read. If so, nothing is reported as missing from the view.
    pub broken: bool,
}

#[derive(Debug, Clone)]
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

/// A variable that outlives the record.
#[derive(Debug)]
pub struct Keep {
    pub name: Name,
    pub clauses: Vec<String>,
    pub clauses_span: Span,
    pub is_per_key: bool,
    pub first: Option<Expression>,
    pub span: Span,
}

#[derive(Debug)]
pub struct AtBlock {
    pub span: Span,
    pub occasion: Occasion,
    pub body: Vec<Statement>,
}

#[derive(Debug)]
pub enum Occasion {
    Start,
    /// After each run of records for which these values are equal.
    Break(Vec<Expression>),
    End,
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

#[derive(Debug, Clone)]
pub struct Statement {
    /// Its text, without that of the statements in it.
    pub span: Span,
    pub kind: StatementKind,
}

#[derive(Debug, Clone)]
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
        /// The group after AS.
        group: Option<Name>,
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
    Fail(Expression),
    /// A PERFORM, with the statements of its paragraph.
    Perform {
        paragraph: Name,
        body: Vec<Statement>,
    },
}

#[derive(Debug, Clone)]
pub struct Branch {
    pub span: Span,
    pub condition: Expression,
    pub body: Vec<Statement>,
}

#[derive(Debug, Clone)]
pub struct Search {
    pub alias: Name,
    pub source: Name,
    /// Whether the source is in braces, which in FOR EACH makes it an OCCURS table.
    pub braced: bool,
    pub key: Option<(Vec<Expression>, Span)>,
    pub as_of: Option<Expression>,
    /// The word BEFORE, if it asks for an entity as it stood before the roll.
    pub before: Option<Span>,
}

#[derive(Debug, Clone)]
pub struct Write {
    pub source: WriteSource,
    /// Its bytes go into the destination's layout as they are, and not field by field.
    pub moves_bytes: bool,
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

#[derive(Debug, Clone)]
pub struct Expression {
    pub span: Span,
    pub kind: ExpressionKind,
}

/// Runs of one operator are lists, so only parentheses and calls make an expression deep.
#[derive(Debug, Clone)]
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
            StatementKind::ForEach { body, .. } | StatementKind::Perform { body, .. } => {
                each_statement(body, visit)
            }
            _ => {}
        }
    }
}

impl View {
    /// Hands `visit` every statement of its body and its AT blocks.
    pub fn each_statement<'a>(&'a self, mut visit: impl FnMut(&'a Statement)) {
        each_statement(&self.body, &mut visit);
        self.at_blocks.iter().for_each(|block| each_statement(&block.body, &mut visit));
    }

    pub fn writes(&self) -> Vec<&Write> {
        let mut writes = Vec::new();
        self.each_statement(|statement| {
            if let StatementKind::Write(write) = &statement.kind {
                writes.push(write);
            }
        });
        writes
    }

    /// Its searches, but for those of tables.
    pub fn searches(&self) -> Vec<&Search> {
        let mut searches = Vec::new();
        self.each_statement(|statement| match &statement.kind {
            StatementKind::Lookup { search, .. } => searches.push(search),
            StatementKind::ForEach { search, .. } if !search.braced => searches.push(search),
            _ => {}
        });
        searches
    }

    pub fn rejects(&self) -> bool {
        let mut rejects = false;
        self.each_statement(|statement| {
            rejects |= matches!(statement.kind, StatementKind::Reject(_))
        });
        rejects
    }

    pub fn is_summary(&self) -> bool {
        self.columns.iter().any(|column| column.role.is_some())
    }
}
