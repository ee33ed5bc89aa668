//! Lowers the planned moves between two records to a view's actions.

use super::Checker;
use crate::source::Span;
use crate::view::binding::Binding;
use crate::view::moves::{Move, MoveKind, Moves, Step, Table};
use crate::view::program::{Action, Number, Test, Text};

impl Checker<'_> {
    pub(super) fn plan_moves(
        &mut self,
        from: &Binding,
        to: &Binding,
        span: &Span,
    ) -> Option<Moves> {
        let moves = self.report(span, Moves::plan(from, to, self.program.numbers))?;
        self.program.numbers += moves.variables;
        Some(moves)
    }

    pub(super) fn lower_moves(&self, moves: Moves, from: &Binding, to: &Binding) -> Vec<Action> {
        let first_variable = moves.first_variable;
        let start = Action::Start { slot: to.slot, from: moves.is_whole.then_some(from.slot) };
        let lower = |step| match step {
            Step::Move(planned) => self.lower_move(planned),
            Step::Branched(moves) => {
                Action::MoveBranches { moves, from: from.slot, to: to.slot, first_variable }
            }
        };
        [start].into_iter().chain(moves.steps.into_iter().map(lower)).collect()
    }

    fn lower_move(&self, Move { from, to, kind, tables, .. }: Move) -> Action {
        let action = match kind {
            MoveKind::Bytes | MoveKind::Area => Action::Copy { to, from },
            MoveKind::Text => Action::SetText(to, Text::Field(from.into())),
            MoveKind::Number { blank: None } => Action::SetNumber(to, Number::Field(from.into())),
            MoveKind::Number { blank: Some(blank) } => {
                let space = from.about.dialect.codepage.space();
                let is_blank = Test::Any(vec![
                    Test::Filled(from.raw(), space, space),
                    Test::Filled(from.raw(), 0, 0),
                ]);
                let set_blank = Action::SetText(to.as_bytes(), Text::Constant(blank));
                let set_number = Action::SetNumber(to, Number::Field(from.into()));
                self.either(is_blank, vec![set_blank], vec![set_number])
            }
        };
        tables.into_iter().rfold(action, |action, Table { variable, size }| Action::Entries {
            variable,
            count: size,
            body: self.steps([action]),
        })
    }
}
