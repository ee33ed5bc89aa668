//! LOOKUP and FOR EACH.

use super::name::Reference;
use super::{Checker, check_all, next};
use crate::merge::{Key, KeyField, Kind};
use crate::view::binding::{Binding, Subscript};
use crate::view::catalog::{Dataset, Keying};
use crate::view::field::Bounded;
use crate::view::program::{
    Action, Index, Lookup, LookupCounters, Outcome, Probe, Search, Value, Within,
};
use crate::view::syntax::{self, Medium, Name};

/// Where a search looks, and what it may give.
struct Place {
    within: Within,
    key: Option<Key>,
    /// How many of the key's first fields the buffer has settled.
    settled: usize,
    is_dated: bool,
}

impl Checker<'_> {
    pub(super) fn lookup(&mut self, syntax: &syntax::Search, required: bool) -> Option<Action> {
        let required = required.then(|| {
            format!(
                "the REQUIRED lookup `{}` found nothing in `{}`",
                syntax.alias.text, syntax.source.text
            )
        });
        let (catalog, source) = (&self.program.catalog, self.program.catalog.find(&syntax.source));
        let (binding, action) = match (source, source.and_then(|source| catalog.exit_of(source))) {
            (Some(source @ Dataset::File(file)), Some(exit)) => {
                let bound = self.bind(&syntax.alias, source, true);
                let action = bound.as_ref().and_then(|(binding, counter)| {
                    self.ask(syntax, (file, exit), (binding, *counter), required)
                });
                (bound.map(|(binding, _)| binding), action)
            }
            _ => {
                let (binding, search) = self.search(syntax, true);
                (binding, search.map(|search| Action::Lookup(Lookup { search, required }.into())))
            }
        };
        if let Some(Binding { slot, .. }) = binding {
            // A lookup in a block may not run, and must then miss.
            self.resets.extend((self.depth > 0).then_some(Action::Forget(slot)));
            self.show(Outcome::Found(slot));
        }
        self.aliases.push((syntax.alias.text.clone(), binding));
        action
    }

    pub(super) fn for_each(
        &mut self,
        syntax: &syntax::Search,
        body: &[syntax::Statement],
    ) -> Option<Action> {
        let variable = next(&mut self.program.numbers);
        let (binding, search, count) = match syntax.braced {
            true => {
                let (binding, count) = self.table(syntax, variable).unzip();
                (binding, None, count)
            }
            false => {
                let (binding, search) = self.search(syntax, false);
                (binding, search, None)
            }
        };
        let at = self.aliases.len();
        self.aliases.push((syntax.alias.text.clone(), binding));
        let body = self.loop_body(body);
        self.aliases.remove(at);
        match count {
            Some(count) => Some(Action::Entries { variable, count, body }),
            None => Some(Action::ForEach(search?.into(), body)),
        }
    }

    fn table(&mut self, syntax: &syntax::Search, variable: usize) -> Option<(Binding, Bounded)> {
        let Name { text, span } = &syntax.source;
        self.check_unused(&syntax.alias)?;
        if syntax.key.is_some() || syntax.as_of.is_some() {
            return self.fail(span, "a table has no KEY and no ASOF");
        } else if self.program.catalog.find(&syntax.source).is_some() && !self.is_input_field(text)
        {
            return self.fail_with(
                span,
                "in FOR EACH, braces name a table",
                &*format!("write IN {text}"),
            );
        }
        let (mut binding, rest) = self.split_alias(text, span)?;
        let reference = Reference::new(rest, span);
        let table = self.item_in(&binding, &reference)?;
        let tables = binding.layout().tables(table);
        if tables.last() != Some(&table) {
            let help = tables.last().map(|&around| {
                format!("it lies in `{}`, which has", binding.layout()[around].label())
            });
            return self.fail_with(span, format!("`{text}` has no OCCURS"), help);
        }
        let mut subscripts = self.subscripts(&binding, &reference, tables.len() - 1)?;
        let count = self.report(span, binding.size(table, &subscripts))?;
        subscripts.push(Subscript::Variable(variable));
        binding.label = format!("the table `{}`", binding.layout()[table].label());
        binding.entry = Some((table, subscripts));
        Some((binding, count))
    }

    fn check_unused(&mut self, alias: &Name) -> Option<()> {
        if self.alias(&alias.text).is_some() || self.variable(&alias.text).is_some() {
            return self
                .fail(&alias.span, format!("`{}` names something else already", alias.text));
        }
        Some(())
    }

    /// The record that a search fills, which may be known although the search has a mistake.
    fn search(
        &mut self,
        syntax: &syntax::Search,
        is_lookup: bool,
    ) -> (Option<Binding>, Option<Search>) {
        let Some(source) = self.program.catalog.find(&syntax.source) else { return (None, None) };
        let Some((binding, counter)) = self.bind(&syntax.alias, source, is_lookup) else {
            return (None, None);
        };
        let place = self.place(syntax, source, is_lookup);
        let search = place.and_then(|place| {
            let key = self.probes(syntax, &place, &binding);
            let as_of = match &syntax.as_of {
                Some(date) if place.is_dated => Some(self.date(date)?),
                Some(date) => {
                    let described = self.program.catalog.describe(source);
                    return self.fail(
                        &date.span,
                        format!("{described} has no dated versions for ASOF to choose among"),
                    );
                }
                None => None,
            };
            Some(Search { slot: binding.slot, within: place.within, key: key?, as_of, counter })
        });
        (Some(binding), search)
    }

    /// A name may be looked up again, as in the branches of an IF, if it is in the same source.
    fn bind(&mut self, alias: &Name, source: Dataset, is_lookup: bool) -> Option<(Binding, usize)> {
        let earlier = self
            .lookups
            .iter()
            .find(|earlier| alias.is(&earlier.alias) && earlier.source == source);
        let counter = earlier.map(|earlier| earlier.found);
        if let (Some(counter), Some(Some(binding)), true) =
            (counter, self.alias(&alias.text), is_lookup)
        {
            return Some((binding, counter));
        }
        self.check_unused(alias)?;
        let counter = counter.unwrap_or_else(|| {
            let found = self.program.counters;
            self.program.counters += 2;
            self.lookups.push(LookupCounters { alias: alias.text.clone(), source, found });
            found
        });
        let catalog = &self.program.catalog;
        let (shape, label) = (catalog.shape(source).cloned(), catalog.describe(source));
        let Some(shape) = shape else {
            let is_own = self.uses.writes.contains(&source);
            return is_own
                .then(|| self.fail(&alias.span, format!("nothing writes {label} before this")))?;
        };
        Some((self.new_slot(&shape, label), counter))
    }

    fn place(
        &mut self,
        syntax: &syntax::Search,
        source: Dataset,
        is_lookup: bool,
    ) -> Option<Place> {
        let (catalog, span) = (&self.program.catalog, &syntax.source.span);
        let keying = match (source, catalog.medium(source)) {
            (Dataset::Entity(_), _) if !self.uses.has_buffer() => {
                let message = format!(
                    "a reader of {} has no buffer, so it cannot look into an entity",
                    catalog.describe(self.uses.input)
                );
                return self.fail_with(
                    span,
                    message,
                    "write the records to an entity (a virtual one stores nothing), and read that",
                );
            }
            (Dataset::Entity(entity), _) => {
                let rules = &catalog.entities[entity].rules;
                let (settled, is_dated) = (rules.key.common_fields, rules.kind == Kind::Snapshot);
                return Some(Place {
                    within: Within::Buffer(entity),
                    key: Some(rules.key.clone()),
                    settled,
                    is_dated,
                });
            }
            _ if catalog.exit_of(source).is_some() => {
                return self.fail(span, "an exit answers only a LOOKUP");
            }
            (Dataset::File(file), _) => catalog.files[file].keying.clone(),
            (Dataset::Destination(output), Some(Medium::Output)) => self.output_keying(output)?,
            (_, Some(Medium::Token)) if is_lookup => {
                return Some(Place {
                    within: Within::Token(catalog.number(source)),
                    key: None,
                    settled: 0,
                    is_dated: false,
                });
            }
            (_, Some(Medium::Token)) => {
                return self.fail_with(span, "a token holds one record", "use LOOKUP");
            }
            _ => {
                return self.fail_with(
                    span,
                    "a pipe keeps no records to search",
                    "READS takes them as they come; an output can be searched",
                );
            }
        };
        let fields = syntax.key.as_ref().map_or(0, |(values, _)| values.len());
        if is_lookup && fields < keying.key.fields.len() {
            let message = format!(
                "a LOOKUP in {} needs its whole key",
                self.program.catalog.describe(source)
            );
            let at = syntax.key.as_ref().map_or(span, |(_, span)| span);
            return self.fail_with(
                at,
                message,
                &*format!("write KEY(…) with {}", names(&keying.key.fields)),
            );
        }
        let (key, is_dated) =
            (Some(keying.key.clone()), keying.effective.is_some() || keying.until.is_some());
        let indexes = &mut self.program.indexes;
        let known = indexes.iter().position(|index| {
            (index.dataset, index.fields, index.is_unique) == (source, fields, is_lookup)
        });
        let index = known.unwrap_or_else(|| {
            indexes.push(Index { dataset: source, keying, fields, is_unique: is_lookup });
            indexes.len() - 1
        });
        self.indexes.push(index);
        Some(Place { within: Within::Index(index), key, settled: 0, is_dated })
    }

    fn output_keying(&mut self, output: usize) -> Option<Keying> {
        let output = &self.program.catalog.destinations[output];
        let (shape, names) = (output.shape.clone()?, output.key.clone());
        let layout = &shape.schema.layout;
        let fields = names.iter().map(|name| {
            let field = match layout.find(&name.text) {
                Ok(place) => {
                    KeyField::new(layout, place).map_err(|problem| name.span.error(problem))
                }
                Err(error) => Err(name.span.error(error.problem).help(error.help)),
            };
            self.errors.keep(field)
        });
        Some(Keying {
            key: Key::alone(check_all(fields)?, shape.codepage().clone()),
            effective: None,
            until: None,
        })
    }

    fn probes(
        &mut self,
        syntax: &syntax::Search,
        place: &Place,
        binding: &Binding,
    ) -> Option<Vec<Probe>> {
        let Some((values, span)) = &syntax.key else { return Some(Vec::new()) };
        let fields = place.key.as_ref().map_or(&[][..], |key| &key.fields[place.settled..]);
        if values.len() > fields.len() {
            let help = match (fields, place.within) {
                ([], Within::Buffer(_)) => {
                    "the buffer holds only the current common key, so leave KEY out".into()
                }
                (_, Within::Buffer(_)) => {
                    format!("list only the fields after the common key: {}", names(fields))
                }
                ([], Within::Index(_)) => "give it a `key` in keyroll.toml".into(),
                ([], _) => "leave KEY out".into(),
                _ => format!("its key is {}", names(fields)),
            };
            return self.fail_with(
                span,
                format!("this is more than the key of {} takes", binding.label),
                &*help,
            );
        }
        let probes = values.iter().zip(fields).enumerate().map(|(at, (value, key))| {
            let field = binding.plain_field(key.item);
            let value = match field.about.class.is_text() {
                true => Value::Text(self.text(value)?),
                false => Value::Number(self.number(value)?),
            };
            Some(Probe { at: place.settled + at, field, value })
        });
        check_all(probes)
    }
}

fn names(fields: &[KeyField]) -> String {
    fields.iter().map(|field| &*field.name).collect::<Vec<_>>().join(", ")
}
