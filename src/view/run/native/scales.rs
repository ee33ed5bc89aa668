//! The scale at which compiled code reads each variable.
//!
//! A variable's scale goes with its value, so this is only a forecast: the finest scale of what is
//! assigned to it. Compiled code checks it at each read.

use crate::view::program::{Action, Number, Program, Statement, View};
use crate::view::syntax::Operator;

/// Compiled code holds a number in a machine word, with no more decimals than this.
pub const MAX_SCALE: i32 = 18;

pub struct Scales(Vec<i32>);

impl Scales {
    pub fn of(program: &Program) -> Self {
        let mut scales = Self(vec![0; program.numbers]);
        // The second pass is for what a loop reads before it assigns it.
        for block in program.views.iter().chain(&program.views).flat_map(View::blocks) {
            Statement::each(block, &mut |statement| {
                if let Action::LetNumber(variable, number) = &statement.action
                    && let Some(scale @ ..=MAX_SCALE) = scales.forecast(number)
                {
                    scales.0[*variable] = scales.0[*variable].max(scale);
                }
            });
        }
        scales
    }

    pub fn of_variable(&self, variable: usize) -> i32 {
        self.0[variable]
    }

    /// `None` for a quotient, which has too many decimals.
    fn forecast(&self, number: &Number) -> Option<i32> {
        match number {
            Number::Constant(constant) => Some(constant.scale),
            Number::Field(field) => Some(field.about.class.precision()?.1.into()),
            Number::Variable(variable) => Some(self.0[*variable]),
            Number::Negative(operand) | Number::Abs(operand) => self.forecast(operand),
            Number::Mod(pair) => Some(self.forecast(&pair[0])?.max(self.forecast(&pair[1])?)),
            Number::Extreme(_, all) => {
                all.iter().try_fold(0, |scale, own| Some(self.forecast(own)?.max(scale)))
            }
            Number::Power(_) => None,
            Number::Rounded(_, pair) => pair[1].whole_constant()?.try_into().ok(),
            Number::Arithmetic(first, rest) => {
                rest.iter().try_fold(self.forecast(first)?, |scale, (operator, next)| {
                    let next = self.forecast(next)?;
                    match operator {
                        Operator::Add | Operator::Subtract => Some(scale.max(next)),
                        Operator::Multiply => Some(scale + next),
                        Operator::Divide => None,
                    }
                })
            }
            Number::Parsed(_)
            | Number::RunDate(..)
            | Number::Date(..)
            | Number::DateOfParts(_)
            | Number::Length(_)
            | Number::Position(_)
            | Number::Moved(..)
            | Number::MonthEnd(_)
            | Number::Weekday(_)
            | Number::FiscalYear(_)
            | Number::FiscalMonth(_)
            | Number::Between(..) => Some(0),
        }
    }
}
