//! Translates all the views of an export into the files of a repository.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::catalog::{Catalog, Lessons, medium};
use super::extract::file_named;
use super::format_phase;
use super::logic::{Token, lex};
use super::merge_parm::MergeParm;
use super::names::{dataset_name, one_line};
use super::safr_view::SafrView;
use super::tables::{Outcome, Row, Tables};

const FEEDERS: &str = "views/inputs.view";

/// Why each view is left out, by its place in the export's order.
pub type Reasons = BTreeMap<usize, String>;

pub struct Translator<'t> {
    tables: &'t Tables,
    merge_parm: Option<&'t MergeParm>,
    /// The views, in the order of their ids.
    pub views: Vec<&'t Row>,
    /// For each view, the ids of the pipes and tokens that it writes.
    writes: Vec<Vec<String>>,
    written: HashSet<String>,
}

#[derive(Default)]
pub struct Translation {
    /// Each file's text, by its path.
    pub files: BTreeMap<String, String>,
    /// The place of the view that each view file has.
    pub views: HashMap<String, usize>,
    /// The paths of the files that the views read.
    pub inputs: BTreeSet<String>,
}

impl<'t> Translator<'t> {
    pub fn new(tables: &'t Tables, merge_parm: Option<&'t MergeParm>) -> Self {
        let mut views: Vec<_> = tables.all("View").iter().collect();
        views.sort_by_key(|view| view.number::<u64>("VIEWID").unwrap_or_default());
        let writes: Vec<_> = views.iter().map(|view| carriers_written(tables, view)).collect();
        Self {
            tables,
            merge_parm,
            views,
            written: writes.iter().flatten().cloned().collect(),
            writes,
        }
    }

    /// Translates the views that can be, and adds the others to `left_out`. What one view needs may change
    /// another's text, so this goes round until nothing does.
    pub fn translate(&self, left_out: &mut Reasons) -> Outcome<Translation> {
        let mut lessons = Lessons::default();
        loop {
            let count = left_out.len();
            let mut catalog = Catalog::new(self.tables, self.merge_parm, &lessons, &self.written);
            let (mut translation, mut paths) = self.round(&mut catalog, left_out);
            let learnt = catalog.lessons();
            if left_out.len() > count {
                continue;
            } else if learnt != lessons {
                lessons = learnt;
                continue;
            }
            catalog.finish_entities()?;
            if !catalog.feeders.is_empty() {
                translation.files.insert(FEEDERS.into(), catalog.feeders.join("\n"));
                paths.insert(0, FEEDERS.into());
            }
            translation.files.insert("keyroll.toml".into(), catalog.definition(&paths)?);
            translation
                .files
                .extend(catalog.layouts.iter().map(|layout| (layout.path(), layout.copybook())));
            return Ok(Translation { inputs: catalog.inputs, ..translation });
        }
    }

    /// Returns the view files, and their paths in order.
    fn round(
        &self,
        catalog: &mut Catalog<'t>,
        left_out: &mut Reasons,
    ) -> (Translation, Vec<String>) {
        let incomplete: HashSet<_> =
            left_out.keys().flat_map(|&at| self.writes[at].clone()).collect();
        let mut translation = Translation::default();
        let mut paths = Vec::new();
        catalog.view_names.claim("inputs");
        for (at, &row) in self.views.iter().enumerate() {
            if left_out.contains_key(&at) {
                continue;
            }
            let name = catalog.view_names.claim(&dataset_name(row.text("NAME")));
            let read_before = std::mem::take(&mut catalog.read_carriers);
            let views = SafrView::of(self.tables, row)
                .and_then(|view| format_phase::translate(catalog, &view, &name));
            let is_starved = !catalog.read_carriers.is_disjoint(&incomplete);
            let read_now = std::mem::replace(&mut catalog.read_carriers, read_before);
            catalog.read_carriers.extend(read_now);
            match views {
                Ok(_) if is_starved => {
                    _ = left_out
                        .insert(at, "it reads a pipe or a token whose writer is left out".into())
                }
                Ok(views) => {
                    let path = format!("views/{name}.view");
                    translation.files.insert(path.clone(), heading(row) + &views.join("\n"));
                    translation.views.insert(path.clone(), at);
                    paths.push(path);
                }
                Err(reason) => _ = left_out.insert(at, reason),
            }
        }
        (translation, paths)
    }
}

fn heading(view: &Row) -> String {
    let comments = view.text("COMMENTS").lines().map(|line| format!("' {}\n", one_line(line)));
    format!(
        "' SAFR view {}, {}.\n{}\n",
        one_line(view.text("VIEWID")),
        one_line(view.text("NAME")),
        comments.collect::<String>()
    )
}

/// The ids of the pipes and tokens that a view's logic names, even if the rest of it cannot be translated.
fn carriers_written(tables: &Tables, view: &Row) -> Vec<String> {
    let texts = [("View-Source", "EXTRACTOUTPUTLOGIC"), ("View-Column-Source", "EXTRACTCALCLOGIC")];
    let texts = texts.into_iter().flat_map(|(table, column)| {
        tables
            .having(table, "VIEWID", view.text("VIEWID"))
            .into_iter()
            .map(move |row| row.text(column))
    });
    let mut ids = Vec::new();
    for tokens in texts.filter_map(|text| lex(text).ok()) {
        for words in tokens.windows(3) {
            if let [Token::Word(word), _, Token::Name(name)] = words
                && word == "FILE"
            {
                ids.extend(
                    file_named(tables, name)
                        .filter(|file| medium(file).is_some())
                        .map(|file| file.text("PHYFILEID").to_owned()),
                );
            }
        }
    }
    ids
}
