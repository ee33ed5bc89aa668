//! Translates the statements that are the same in both phases: IF, and those of filters.

use super::body::Body;
use super::logic::{Logic, Statement};
use super::tables::Outcome;

/// Translates a statement that is no IF.
pub type Translate<'f, 'c, 't> = &'f mut dyn FnMut(&mut Body<'c, 't>, &Statement) -> Outcome<()>;

/// Whether `is_wanted` holds for any statement, however deep.
pub fn has_any(statements: &[Statement], is_wanted: &dyn Fn(&Statement) -> bool) -> bool {
    statements.iter().any(|statement| match statement {
        Statement::If(_, then, otherwise) => {
            has_any(then, is_wanted) || has_any(otherwise, is_wanted)
        }
        other => is_wanted(other),
    })
}

impl<'c, 't> Body<'c, 't> {
    pub fn statements(
        &mut self,
        statements: &[Statement],
        translate: Translate<'_, 'c, 't>,
    ) -> Outcome<()> {
        for mut statement in statements {
            let mut word = "IF";
            // An ELSE that holds only an IF becomes ELSEIF.
            while let Statement::If(condition, then, otherwise) = statement {
                let test = self.condition(condition)?;
                self.line(format!("{word} {test} THEN"));
                self.indented(|body| body.statements(then, translate))?;
                word = "ELSEIF";
                if let [next @ Statement::If(..)] = &otherwise[..] {
                    statement = next;
                    continue;
                } else if !otherwise.is_empty() {
                    self.line("ELSE");
                    self.indented(|body| body.statements(otherwise, translate))?;
                }
                self.line("ENDIF");
                break;
            }
            if word == "IF" {
                translate(self, statement)?;
            }
        }
        Ok(())
    }

    /// A filter that has a SELECT keeps only what reaches one.
    pub fn filter(&mut self, filter: &Logic) -> Outcome<()> {
        self.comments(&filter.comments);
        let has = |wanted: Option<bool>| {
            has_any(
                &filter.statements,
                &|own| matches!(own, Statement::Filter { selects, condition: None } if wanted.is_none_or(|wanted| wanted == *selects)),
            )
        };
        let selected = has(None).then(|| self.names.claim("is-selected"));
        let flag = |selects| if selects { "\"Y\"" } else { "\"N\"" };
        selected
            .iter()
            .for_each(|name| self.line(format!("LET {name} = {}", flag(!has(Some(true))))));
        self.statements(&filter.statements, &mut |body, statement| {
            let line = match (statement, &selected) {
                (Statement::Filter { selects, condition: Some(condition) }, _) => format!(
                    "{}({})",
                    if *selects { "SELECTIF" } else { "SKIPIF" },
                    body.condition(condition)?
                ),
                (Statement::Filter { selects, .. }, Some(name)) => {
                    format!("LET {name} = {}", flag(*selects))
                }
                _ => return Err("a filter can only select or skip".into()),
            };
            body.line(line);
            Ok(())
        })?;
        selected.iter().for_each(|name| self.line(format!("SELECTIF({{{name}}} = \"Y\")")));
        self.end_unit();
        Ok(())
    }
}
