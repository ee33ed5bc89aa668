//! LOOKUP and FOR EACH.

use super::name::Reference;
use super::{Checker, check_all, next};
use crate::ids::{DestinationId, EntityId};
use crate::merge::{Key, KeyField, Kind};
use crate::source::Span;
use crate::view::binding::{Binding, Subscript};
use crate::view::catalog::{Dataset, Keying};
use crate::view::field::Bounded;
use crate::view::program::{
    Action, Index, Lookup, LookupCounters, Outcome, Probe, Program, Search, Statement, Value,
    Within,
};
use crate::view::syntax::{self, Medium, Name};

/// Where a search looks, and what it may give.
struct SearchTarget {
    within: Within,
    key: Option<Key>,
    /// The number of leading key fields that all of a buffer's records share.
    common_fields: usize,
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
        let catalog = &self.program.catalog;
        let source = self.program.catalog.find(&syntax.source);
        let (binding, action) = match (source, source.and_then(|source| catalog.exit_of(source))) {
            (Some(source @ Dataset::File(file)), Some(exit)) if syntax.before.is_none() => {
                let bound = self.bind(&syntax.alias, source, true);
                let action = bound.as_ref().and_then(|(binding, counter)| {
                    self.lookup_by_exit(syntax, file, exit, binding, *counter, required)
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
            self.resets.extend((self.depth > 0).then_some(Action::SetMissed(slot)));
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
        if syntax.braced {
            let (binding, count) = self.table(syntax, variable).unzip();
            let body = self.body_with_alias(&syntax.alias, binding, body);
            Some(Action::Entries { variable, count: count?, body })
        } else {
            let (binding, search) = self.search(syntax, false);
            let body = self.body_with_alias(&syntax.alias, binding, body);
            Some(Action::ForEach(search?.into(), body))
        }
    }

    /// Checks the body of a FOR EACH, in which `alias` names the current record.
    fn body_with_alias(
        &mut self,
        alias: &Name,
        binding: Option<Binding>,
        body: &[syntax::Statement],
    ) -> Vec<Statement> {
        let at = self.aliases.len();
        self.aliases.push((alias.text.clone(), binding));
        let body = self.loop_body(body);
        self.aliases.remove(at);
        body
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
        let target = self.target(syntax, source, is_lookup);
        let search = target.and_then(|target| {
            let key = self.probes(syntax, &target, &binding);
            let as_of = match &syntax.as_of {
                Some(date) if target.is_dated => Some(self.date(date)?),
                Some(date) => {
                    let described = self.program.catalog.describe(source);
                    return self.fail(
                        &date.span,
                        format!("{described} has no dated versions for ASOF to choose among"),
                    );
                }
                None => None,
            };
            Some(Search { slot: binding.slot, within: target.within, key: key?, as_of, counter })
        });
        (Some(binding), search)
    }

    /// The record and the counter for `alias`. A name may be looked up again, as in the branches of
    /// an IF, if it is in the same source.
    fn bind(&mut self, alias: &Name, source: Dataset, is_lookup: bool) -> Option<(Binding, usize)> {
        let earlier = self
            .lookups
            .iter()
            .find(|earlier| alias.is(&earlier.alias) && earlier.source == source);
        let counter = earlier.map(|earlier| earlier.found);
        if is_lookup
            && let Some(counter) = counter
            && let Some(Some(binding)) = self.alias(&alias.text)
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
        let shape = catalog.shape(source).cloned();
        let label = catalog.describe(source);
        let Some(shape) = shape else {
            let is_own = self.uses.writes.contains(&source);
            return is_own
                .then(|| self.fail(&alias.span, format!("nothing writes {label} before this")))?;
        };
        let nth = self.searched.iter().filter(|&&earlier| earlier == source).count();
        self.searched.push(source);
        let Program { search_slots, slots, catalog, .. } = &mut *self.program;
        let shared = search_slots.entry((self.uses.input, source)).or_default();
        if nth == shared.len() {
            shared.push(slots.len());
            slots.push(shape.clone());
        }
        Some((Binding::new(shared[nth], &shape, label, &catalog.codepage), counter))
    }

    fn target(
        &mut self,
        syntax: &syntax::Search,
        source: Dataset,
        is_lookup: bool,
    ) -> Option<SearchTarget> {
        let catalog = &self.program.catalog;
        let span = &syntax.source.span;
        let keying = match (source, catalog.medium(source)) {
            (Dataset::Entity(entity), _)
                if syntax.before.is_some() || !self.uses.sees(source, catalog) =>
            {
                return self.stored_target(syntax, entity, is_lookup);
            }
            (Dataset::Entity(entity), _) => {
                self.use_buffer(span)?;
                self.warn_of_wrong_join(entity, &syntax.source);
                let rules = &self.program.catalog.entities[entity].rules;
                let common_fields = rules.key.common_fields;
                let is_dated = rules.kind == Kind::Snapshot;
                return Some(SearchTarget {
                    within: Within::Buffer(entity),
                    key: Some(rules.key.clone()),
                    common_fields,
                    is_dated,
                });
            }
            _ if syntax.before.is_some() => {
                return self.fail(
                    syntax.before.as_ref()?,
                    "only an entity is stored from one roll to the next, for BEFORE to ask for",
                );
            }
            _ if catalog.exit_of(source).is_some() => {
                return self.fail(span, "an exit answers only a LOOKUP");
            }
            (Dataset::File(file), _) => catalog.files[file].keying.clone(),
            (Dataset::Destination(output), Some(Medium::Output)) => self.output_keying(output)?,
            (_, Some(Medium::Token)) if is_lookup => {
                return Some(SearchTarget {
                    within: Within::Token(catalog.number(source)),
                    key: None,
                    common_fields: 0,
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
        let key = Some(keying.key.clone());
        let is_dated = keying.effective.is_some() || keying.until.is_some();
        let indexes = &mut self.program.indexes;
        let known = indexes.iter().position(|index| {
            (index.dataset, index.fields, index.is_unique) == (source, fields, is_lookup)
        });
        let index = known.unwrap_or_else(|| {
            indexes.push(Index { dataset: source, keying, fields, is_unique: is_lookup });
            indexes.len() - 1
        });
        self.indexes.push(index);
        Some(SearchTarget { within: Within::Index(index), key, common_fields: 0, is_dated })
    }

    /// Notes that the current statement needs the buffers of its record's key.
    pub(super) fn use_buffer(&mut self, span: &Span) -> Option<()> {
        self.uses_buffer = true;
        if self.has_key {
            return Some(());
        }
        let help = "only an AT BREAK that names the common key runs while the buffer has that key";
        self.fail_with(span, "this AT block runs after the merge has moved on, so it cannot use the entities of its own family", help)
    }

    /// An entity that is searched in its stored files.
    fn stored_target(
        &mut self,
        syntax: &syntax::Search,
        entity: EntityId,
        is_lookup: bool,
    ) -> Option<SearchTarget> {
        let facts = &self.program.catalog.entities[entity];
        let key = facts.whole_key.clone();
        let is_dated = facts.rules.kind == Kind::Snapshot;
        let given = syntax.key.as_ref().map_or(0, |(values, _)| values.len());
        if !is_lookup || given < key.fields.len() {
            let why = match self.uses.input {
                _ if syntax.before.is_some() => "with BEFORE there is no buffer".to_owned(),
                Dataset::Entity(_) => format!("`{}` is of another family", facts.name),
                input => {
                    format!("a reader of {} has no buffer", self.program.catalog.describe(input))
                }
            };
            let message = format!("{why}, so this must be a LOOKUP with the whole key");
            let help = format!(
                "write LOOKUP with KEY(…) of {}; or write the records to an entity of that family (a virtual one stores nothing), and read that",
                names(&key.fields)
            );
            return self.fail_with(&syntax.source.span, message, &*help);
        }
        let within = Within::Stored { entity, is_before: syntax.before.is_some() };
        Some(SearchTarget { within, key: Some(key), common_fields: 0, is_dated })
    }

    fn output_keying(&mut self, output: DestinationId) -> Option<Keying> {
        let output = &self.program.catalog.destinations[output];
        let shape = output.shape.clone()?;
        let names = output.key.clone();
        let layout = &shape.schema.layout;
        let fields = names.iter().map(|name| {
            let field = match layout.find(&name.text) {
                Ok(target) => {
                    KeyField::new(layout, target).map_err(|problem| name.span.error(problem))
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
        target: &SearchTarget,
        binding: &Binding,
    ) -> Option<Vec<Probe>> {
        let Some((values, span)) = &syntax.key else { return Some(Vec::new()) };
        let fields = target.key.as_ref().map_or(&[][..], |key| &key.fields[target.common_fields..]);
        if values.len() > fields.len() {
            let help = match (fields, target.within) {
                ([], Within::Buffer(_)) => {
                    format!(
                        "the buffer holds only the current common key, so leave KEY out. To find a record of another key, give `{}` a `family` of its own in keyroll.toml",
                        syntax.source.text
                    )
                }
                (_, Within::Buffer(_)) => {
                    format!(
                        "list only the fields after the common key: {}. To find a record of another common key, give `{}` a `family` of its own in keyroll.toml",
                        names(fields),
                        syntax.source.text
                    )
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
            let value = if field.about.class.is_text() {
                Value::Text(self.text(value)?)
            } else {
                Value::Number(self.number(value)?)
            };
            Some(Probe { at: target.common_fields + at, field, value })
        });
        check_all(probes)
    }
}

fn names(fields: &[KeyField]) -> String {
    fields.iter().map(|field| &*field.name).collect::<Vec<_>>().join(", ")
}
