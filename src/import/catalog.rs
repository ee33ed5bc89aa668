//! The files, entities, pipes and outputs that the translated views use, and the `keyroll.toml` for them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::layout::{Field, Layout};
use super::merge_parm::MergeParm;
use super::names::{Names, dataset_name, one_line};
use super::tables::{Outcome, Row, Tables};

/// What one round of translating has found out for the next.
#[derive(Default, Clone, PartialEq)]
pub struct Lessons {
    /// The outputs that are written in several layouts, or by several views of which one sorts.
    pub mixed_outputs: HashSet<String>,
    /// The ids of the pipes and tokens that no view reads, which become outputs.
    pub unread_carriers: HashSet<String>,
}

/// Something that a view reads or searches.
#[derive(Clone)]
pub struct Dataset {
    pub name: String,
    pub layout: usize,
    /// Its place among the entities of MERGPARM, if it is one.
    pub entity: Option<usize>,
}

#[derive(Default)]
struct Output {
    /// For each writer, its layout in words and its length.
    writers: Vec<(String, usize)>,
    /// The ids of the views that write it.
    views: HashSet<String>,
    is_sorted: bool,
}

pub struct Catalog<'t> {
    pub tables: &'t Tables,
    pub merge_parm: Option<&'t MergeParm>,
    pub lessons: &'t Lessons,
    /// The ids of the physical files that some view of the export writes.
    pub written: &'t HashSet<String>,
    pub layouts: Vec<Layout>,
    layout_names: Names,
    pub view_names: Names,
    names: Names,
    destination_names: Names,
    /// What has been declared, by words that tell it from all else.
    known: HashMap<String, Dataset>,
    /// The keys and values of each table of the definition, by its kind and name.
    settings: BTreeMap<(&'static str, String), BTreeMap<&'static str, String>>,
    outputs: BTreeMap<String, Output>,
    /// The paths of the files that the views read.
    pub inputs: BTreeSet<String>,
    /// The views that only carry records to a pipe, in the order in which they were needed.
    pub feeders: Vec<String>,
    /// The ids of the pipes and tokens that are written, and of those that are read.
    pub written_carriers: HashSet<String>,
    pub read_carriers: HashSet<String>,
}

/// A text as TOML has it.
pub fn quoted(text: &str) -> String {
    toml::Value::from(one_line(text)).to_string()
}

pub fn listed(texts: &[String]) -> String {
    format!("[{}]", texts.iter().map(|text| quoted(text)).collect::<Vec<_>>().join(", "))
}

/// The word for a physical file that is a pipe or a token.
pub fn medium(file: &Row) -> Option<&'static str> {
    match file.text("FILETYPECD") {
        "PIPE" => Some("pipe"),
        "TOKEN" => Some("token"),
        _ => None,
    }
}

/// The DD name in `column`, or else the file's other one, or else its name.
pub fn dd_name(file: &Row, column: &str) -> String {
    let names = [column, "DDNAMEINPUT", "DDNAMEOUTPUT", "NAME"].map(|column| file.text(column));
    dataset_name(names.into_iter().find(|name| !name.is_empty()).unwrap_or_default())
}

impl<'t> Catalog<'t> {
    pub fn new(
        tables: &'t Tables,
        merge_parm: Option<&'t MergeParm>,
        lessons: &'t Lessons,
        written: &'t HashSet<String>,
    ) -> Self {
        Self {
            tables,
            merge_parm,
            lessons,
            written,
            layouts: Vec::new(),
            layout_names: Names::default(),
            view_names: Names::default(),
            names: Names::default(),
            destination_names: Names::default(),
            known: HashMap::new(),
            settings: BTreeMap::new(),
            outputs: BTreeMap::new(),
            inputs: BTreeSet::new(),
            feeders: Vec::new(),
            written_carriers: HashSet::new(),
            read_carriers: HashSet::new(),
        }
    }

    pub fn set(&mut self, kind: &'static str, name: &str, key: &'static str, value: String) {
        self.settings.entry((kind, name.to_owned())).or_default().insert(key, value);
    }

    /// The dataset that `words` stand for, which `declare` makes if it is new.
    pub fn declared(
        &mut self,
        words: String,
        declare: impl FnOnce(&mut Self) -> Outcome<Dataset>,
    ) -> Outcome<Dataset> {
        if let Some(known) = self.known.get(&words) {
            return Ok(known.clone());
        }
        let dataset = declare(self)?;
        self.known.insert(words, dataset.clone());
        Ok(dataset)
    }

    pub fn new_layout(&mut self, name: &str, about: String) -> usize {
        self.layouts.push(Layout::new(self.layout_names.claim(&dataset_name(name)), about));
        self.layouts.len() - 1
    }

    /// Declares a table that has a copybook.
    pub fn new_table(&mut self, kind: &'static str, name: &str, layout: usize) -> Dataset {
        let name = if kind == "file" { self.names.claim(name) } else { self.private_name(name) };
        self.set(kind, &name, "copybook", quoted(&self.layouts[layout].path()));
        Dataset { name, layout, entity: None }
    }

    /// A name that nothing else has, for something that views both write and read.
    pub fn private_name(&mut self, wanted: &str) -> String {
        let mut name = self.names.claim(wanted);
        while self.destination_names.has(&name) {
            name = self.names.claim(wanted);
        }
        self.destination_names.claim(&name)
    }

    fn layout_of(&mut self, record: &Row) -> Outcome<usize> {
        let declare = |catalog: &mut Self| {
            let name = dataset_name(record.text("NAME"));
            let layout = catalog.new_layout(&name, format!("The logical record {name}."));
            catalog.layouts[layout].add_record(catalog.tables, record);
            Ok(Dataset { name, layout, entity: None })
        };
        Ok(self.declared(format!("record {}", record.text("LOGRECID")), declare)?.layout)
    }

    /// The physical files of the logical file in `association`.
    pub fn files_of(&self, association: &Row) -> Outcome<Vec<&'t Row>> {
        let tables = self.tables;
        let links = tables.parts(association, "LOGFILEID", "LF-PF-Association", "PARTSEQNBR");
        if links.is_empty() {
            return Err(association.problem("its logical file has no physical file"));
        }
        links
            .into_iter()
            .map(|link| tables.follow(link, "PHYFILEID", "PhysicalFile", "PHYFILEID"))
            .collect()
    }

    /// Declares a file that is read from `input/`.
    pub fn new_file(&mut self, dd: &str, layout: usize) -> Dataset {
        let dataset = self.new_table("file", dd, layout);
        let path = format!("input/{dd}");
        self.set("file", &dataset.name, "path", quoted(&path));
        self.inputs.insert(path);
        dataset
    }

    /// A physical file, read as the logical `record`.
    pub fn input(&mut self, file: &Row, record: &Row) -> Outcome<Dataset> {
        let id = file.text("PHYFILEID");
        if file.has("READEXITID") {
            return Err(format!(
                "its file {} has a read exit, which must be written anew for keyroll",
                dataset_name(file.text("NAME"))
            ));
        } else if let Some(medium) = medium(file).filter(|_| self.written.contains(id)) {
            let dataset = self.carrier(file, medium)?;
            self.layouts[dataset.layout].add_record(self.tables, record);
            self.read_carriers.insert(id.to_owned());
            return Ok(dataset);
        }
        let dd = dd_name(file, "DDNAMEINPUT");
        let layout = self.layout_of(record)?;
        self.declared(format!("file {dd} {layout}"), |catalog| {
            let dataset = catalog.new_file(&dd, layout);
            if file.text("RECFM").starts_with('V') {
                catalog.set("file", &dataset.name, "recfm", quoted("v"));
            }
            Ok(dataset)
        })
    }

    pub fn carrier(&mut self, file: &Row, medium: &'static str) -> Outcome<Dataset> {
        self.declared(format!("carrier {}", file.text("PHYFILEID")), |catalog| {
            let name = dataset_name(file.text("NAME"));
            let layout =
                catalog.new_layout(&name, format!("The {medium} {name}, as its readers see it."));
            Ok(catalog.new_table(medium, &name, layout))
        })
    }

    /// A pipe that has the records of all the `files` of a logical file.
    pub fn concatenation(
        &mut self,
        logical_file: &Row,
        files: &[&Row],
        record: &Row,
    ) -> Outcome<Dataset> {
        self.declared(format!("files {} {}", logical_file.text("LOGFILEID"), record.text("LOGRECID")), |catalog| {
            let layout = catalog.layout_of(record)?;
            let pipe = catalog.new_table("pipe", &dataset_name(logical_file.text("NAME")), layout);
            for file in files {
                let input = catalog.input(file, record)?.name;
                let view = catalog.view_names.claim(&format!("read_{input}"));
                catalog.feeders.push(format!(
                    "' One of the files of the logical file {0}.\nVIEW {view} READS {input}\n  WRITE(SOURCE=INPUT, DEST=PIPE={{{0}}}, MOVE=BYTES)\nENDVIEW\n",
                    pipe.name
                ));
            }
            Ok(pipe)
        })
    }

    /// Notes that a view writes `len` bytes in `layout` to the output of this DD name. Returns the destination
    /// of its WRITE.
    pub fn write_output(&mut self, dd: &str, view: &Row, layout: String, len: usize) -> String {
        if !self.outputs.contains_key(dd) {
            self.destination_names.claim(dd);
        }
        let output = self.outputs.entry(dd.to_owned()).or_default();
        output.writers.push((layout, len));
        output.views.insert(view.text("VIEWID").to_owned());
        let moves_bytes = self.lessons.mixed_outputs.contains(dd);
        format!("FILE={{{dd}}}{}", if moves_bytes { ", MOVE=BYTES" } else { "" })
    }

    pub fn sort_output(&mut self, name: &str, order: &[String]) {
        self.set("output", name, "order", listed(order));
        self.outputs.entry(name.to_owned()).or_default().is_sorted = true;
    }

    /// What this round has shown, with what the earlier ones have.
    pub fn lessons(&self) -> Lessons {
        let is_mixed = |output: &Output| {
            output.writers.iter().any(|writer| *writer != output.writers[0])
                || output.is_sorted && output.views.len() > 1
        };
        let mut lessons = self.lessons.clone();
        lessons.mixed_outputs.extend(
            self.outputs
                .iter()
                .filter(|(_, output)| is_mixed(output))
                .map(|(name, _)| name.clone()),
        );
        lessons
            .unread_carriers
            .extend(self.written_carriers.difference(&self.read_carriers).cloned());
        lessons
    }

    /// Gives each mixed output a layout of plain bytes, and returns the text of `keyroll.toml`.
    pub fn definition(&mut self, view_files: &[String]) -> Outcome<String> {
        for (name, output) in std::mem::take(&mut self.outputs) {
            if self.lessons.mixed_outputs.contains(&name) {
                let layout = self.new_layout(
                    &name,
                    format!("The output {name}, which has several kinds of record."),
                );
                let len = output.writers.iter().map(|&(_, len)| len).max().unwrap_or(1);
                self.layouts[layout].name_of(&Field::text("RECORD-DATA", 0..len))?;
                self.set("output", &name, "copybook", quoted(&self.layouts[layout].path()));
            }
        }
        let files: String =
            view_files.iter().map(|path| format!("    {},\n", quoted(path))).collect();
        let mut text = format!(
            "# Imported from a Workbench export. Put each DD's file into input/, and give it an `lrecl` if its\n\
             # records are longer than its copybook. `keyroll run --out results` then runs the views.\n\n\
             [repository]\ncodepage = \"037\"\nviews = [\n{files}]\n"
        );
        for ((kind, name), settings) in &self.settings {
            text += &format!("\n[{kind}.{name}]\n");
            text.extend(settings.iter().map(|(key, value)| format!("{key} = {value}\n")));
        }
        Ok(text)
    }
}
