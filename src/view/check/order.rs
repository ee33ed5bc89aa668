//! ORDER BY.

use super::Checker;
use crate::view::catalog::Dataset;
use crate::view::syntax::Medium;

impl Checker<'_> {
    /// Gives the view's order to the output of its own name, or else to its only one.
    pub(super) fn order_output(&mut self) -> Option<()> {
        let view = self.syntax;
        let span = &view.order.first()?.0.span;
        let catalog = &mut self.program.catalog;
        let mut outputs = self.uses.writes.clone();
        outputs.retain(|&to| catalog.medium(to) == Some(Medium::Output));
        outputs.dedup();
        let own = outputs.iter().find(|&&to| view.name.is(catalog.name(to)));
        let Some(&Dataset::Destination(id)) =
            own.or(outputs.first().filter(|_| outputs.len() == 1))
        else {
            let (message, help) = if outputs.is_empty() {
                (
                    "ORDER BY sorts an output, and this view writes none",
                    "write to an output, and have the next view read that",
                )
            } else {
                (
                    "this view writes several outputs, and none has its name",
                    "set `order` under [output.NAME] in keyroll.toml",
                )
            };
            return self.fail_with(span, message, help);
        };
        let output = &mut catalog.destinations[id];
        if !output.order.is_empty() {
            let message = format!("the output `{}` has an order already", output.name.text);
            return self.fail_with(
                span,
                message,
                "keep one: an ORDER BY, or `order` in keyroll.toml",
            );
        }
        output.order.clone_from(&view.order);
        Some(())
    }
}
