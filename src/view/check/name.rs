//! What the words between braces mean: a variable, a field, a level 88 or a column.

use super::Checker;
use crate::copybook::ItemId;
use crate::source::{Span, suggest};
use crate::view::binding::{Binding, Subscript};
use crate::view::field::Field;
use crate::view::program::{Number, Value};

/// `NAME OF GROUP(2, i)`, without any alias before it.
pub struct Reference<'t> {
    text: &'t str,
    /// The name and its qualifiers, innermost first. It is empty for a table's entry itself.
    names: Vec<&'t str>,
    subscripts: Vec<&'t str>,
    span: &'t Span,
}

impl<'t> Reference<'t> {
    pub fn new(text: &'t str, span: &'t Span) -> Self {
        let (path, list) =
            text.strip_suffix(')').and_then(|open| open.split_once('(')).unwrap_or((text, ""));
        let subscripts = list.split([',', ' ', '{', '}']).filter(|part| !part.is_empty()).collect();
        Self { text, names: crate::copybook::qualified_names(path), subscripts, span }
    }
}

fn named<'l, T>(list: &'l [(String, T)], name: &str) -> Option<&'l T> {
    list.iter().rfind(|(known, _)| known.eq_ignore_ascii_case(name.trim())).map(|(_, found)| found)
}

impl Checker<'_> {
    /// The record of a LOOKUP or FOR EACH. The outer `None` is an unknown name, and the inner one a
    /// declaration that failed.
    pub(super) fn alias(&self, name: &str) -> Option<Option<Binding>> {
        named(&self.aliases, name).cloned()
    }

    pub(super) fn variable(&self, name: &str) -> Option<Option<Value>> {
        named(&self.variables, name).cloned()
    }

    /// The record that `text` speaks of, and the rest of `text`.
    pub(super) fn split_alias<'t>(
        &mut self,
        text: &'t str,
        span: &Span,
    ) -> Option<(Binding, &'t str)> {
        let (first, rest) = text.split_once('.').unwrap_or((text, ""));
        match self.alias(first) {
            // A lookup may share its name with a field, which `{NAME}` alone then means.
            Some(Some(binding))
                if rest.is_empty() && binding.entry.is_none() && self.is_input_field(text) => {}
            Some(binding) => return Some((binding?, rest)),
            None if rest.is_empty() => {}
            None => {
                let names = Reference::new(text, span).names;
                let is_of_input = self.input.as_ref().is_some_and(|input| {
                    !items(input, &names).is_empty() || !conditions(input, &names).is_empty()
                });
                match self.built_record(first) {
                    Some(record) if !is_of_input => return Some((record?, rest)),
                    Some(_) => self.warn(
                        span,
                        format!("this reads the input's group `{first}`, and not the RECORD of that name"),
                        Some(format!("write {{{rest}}} for the input's field; keep what you SET in a variable")),
                    ),
                    None => {}
                }
            }
        }
        match self.input.clone() {
            Some(input) => Some((input, text)),
            None => self.fail(span, "no record has been read yet, so no field can be used here"),
        }
    }

    pub(super) fn is_input_field(&self, name: &str) -> bool {
        self.input.as_ref().is_some_and(|input| {
            !input.layout().matching(&[name]).is_empty() || !conditions(input, &[name]).is_empty()
        })
    }

    pub(super) fn reference(&mut self, text: &str, span: &Span) -> Option<Value> {
        let value = if self.is_finishing {
            self.finished_column(text, span)?.value()
        } else if let Some(variable) = self.variable(text) {
            self.note_variable_read(text);
            variable?
        } else if let Some(column) = self.column_so_far(text).filter(|_| !self.is_input_field(text))
        {
            self.check_columns_are_at_hand(span)?;
            column?.value()
        } else {
            let (binding, rest) = self.split_alias(text, span)?;
            self.value_in(&binding, &Reference::new(rest, span))?
        };
        self.note_read(text, &value);
        Some(value)
    }

    fn note_variable_read(&mut self, name: &str) {
        self.use_keep(name);
        self.unread.retain(|unread| !unread.is(name.trim()));
    }

    /// Lets a trace show `value`.
    pub(super) fn note_read(&mut self, name: &str, value: &Value) {
        let reads = &mut self.program.sites[self.site].reads;
        if named(reads, name).is_none() {
            reads.push((name.to_owned(), value.clone()));
        }
    }

    pub(super) fn value_in(&mut self, binding: &Binding, reference: &Reference) -> Option<Value> {
        let tested = conditions(binding, &reference.names);
        if tested.is_empty() || !items(binding, &reference.names).is_empty() {
            return Some(self.field_in(binding, reference)?.value());
        }
        let [item] = tested[..] else { return self.ambiguous(binding, &tested, reference) };
        let field = self.subscripted(binding, item, reference)?;
        let is_match = |name: &str| name.eq_ignore_ascii_case(reference.names[0]);
        let condition =
            binding.layout()[item].conditions.iter().find(|found| is_match(&found.name))?;
        self.condition(&field, condition, reference.span).map(Value::Test)
    }

    pub(super) fn field_in(&mut self, binding: &Binding, reference: &Reference) -> Option<Field> {
        let item = self.item_in(binding, reference)?;
        self.subscripted(binding, item, reference)
    }

    pub(super) fn item_in(&mut self, binding: &Binding, reference: &Reference) -> Option<ItemId> {
        let Reference { text, names, span, .. } = reference;
        match (&binding.entry, names.is_empty()) {
            (Some((table, _)), true) => return Some(*table),
            (None, true) => {
                let help = "write {FIELD} for the input's, or {name.FIELD} for a lookup's";
                return self.fail_with(span, "name a field here", help);
            }
            _ => {}
        }
        let found = items(binding, names);
        if !found.is_empty() {
            return binding.only(&found).or_else(|| self.ambiguous(binding, &found, reference));
        }
        let layout = binding.layout();
        let held = layout.items.iter().enumerate().filter(|(id, _)| binding.holds(*id));
        let known = held.flat_map(|(_, item)| {
            item.name.iter().chain(item.conditions.iter().map(|found| &found.name))
        });
        let variables = self.variables.iter().map(|(name, _)| name);
        let aliases = || self.aliases.iter().map(|(name, _)| name);
        let (message, help) = match text.split_once('.') {
            Some((first, _)) if layout.matching(&[first]).is_empty() => (
                format!("there is no lookup or group named `{first}`"),
                suggest(first, aliases().chain(known)),
            ),
            _ => {
                let has_match = |(_, other): &&(String, Option<Binding>)| {
                    other.as_ref().is_some_and(|other| !items(other, names).is_empty())
                };
                let elsewhere = self
                    .aliases
                    .iter()
                    .find(has_match)
                    .map(|(alias, _)| format!("did you mean `{{{alias}.{text}}}`?"));
                (
                    format!("{} has no field `{text}`", binding.label),
                    elsewhere.or(suggest(names[0], known.chain(variables))),
                )
            }
        };
        self.fail_with(span, message, help)
    }

    fn ambiguous<T>(
        &mut self,
        binding: &Binding,
        found: &[ItemId],
        reference: &Reference,
    ) -> Option<T> {
        let places: Vec<_> =
            found.iter().take(5).map(|&id| format!("`{}`", binding.layout().path(id))).collect();
        let help = format!("qualify it with OF and a group; it could be {}", places.join(" or "));
        self.fail_with(
            reference.span,
            format!("{} has more than one `{}`", binding.label, reference.text),
            &*help,
        )
    }

    fn subscripted(
        &mut self,
        binding: &Binding,
        item: ItemId,
        reference: &Reference,
    ) -> Option<Field> {
        let depth = binding.layout().tables(item).len();
        let subscripts = self.subscripts(binding, reference, depth)?;
        self.report(reference.span, binding.locate(item, &subscripts))
    }

    /// The binding's subscripts and the reference's, which together must be `depth` many.
    pub(super) fn subscripts(
        &mut self,
        binding: &Binding,
        reference: &Reference,
        depth: usize,
    ) -> Option<Vec<Subscript>> {
        let Reference { text, span, .. } = *reference;
        let mut subscripts = binding.subscripts().to_vec();
        for &word in &reference.subscripts {
            self.note_variable_read(word);
            let entry =
                self.alias(word).flatten().and_then(|alias| alias.subscripts().last().copied());
            subscripts.push(match (word.parse(), self.variable(word), entry) {
                (Ok(number), ..) => Subscript::Fixed(number),
                (_, Some(Some(Value::Number(Number::Variable(variable)))), _) => Subscript::Variable(variable),
                (_, Some(None), _) => return None,
                (.., Some(entry)) => entry,
                _ => {
                    let help = "a subscript is a whole number, a numeric variable of a LET, or the name in a FOR EACH over a table";
                    return self.fail_with(span, format!("`{word}` cannot be a subscript"), help);
                }
            });
        }
        if subscripts.len() < depth {
            let help = "give a subscript for each table around it, or go over it with FOR EACH";
            return self.fail_with(span, format!("`{text}` is in a table"), help);
        } else if subscripts.len() > depth {
            return self.fail(span, format!("`{text}` has too many subscripts"));
        }
        Some(subscripts)
    }
}

fn items(binding: &Binding, names: &[&str]) -> Vec<ItemId> {
    binding.layout().matching(names).into_iter().filter(|&id| binding.holds(id)).collect()
}

/// The items that have a level 88 by these names.
fn conditions(binding: &Binding, names: &[&str]) -> Vec<ItemId> {
    let Some((name, qualifiers)) = names.split_first() else { return Vec::new() };
    let layout = binding.layout();
    let has_match = |&id: &ItemId| {
        let mut groups = layout.lineage(id);
        layout[id].conditions.iter().any(|condition| condition.name.eq_ignore_ascii_case(name))
            && qualifiers
                .iter()
                .all(|name| groups.any(|group| layout[group].label().eq_ignore_ascii_case(name)))
    };
    (0..layout.items.len()).filter(has_match).filter(|&id| binding.holds(id)).collect()
}
