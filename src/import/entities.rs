//! SAFR's common-key buffer, as virtual entities. A view for each of their files puts the buffer's prefix before
//! its records.

use super::catalog::{Catalog, Dataset, listed, quoted};
use super::format::{Format, Storage};
use super::layout::Field;
use super::merge_parm::{EntityCard, MergeParm, PREFIX_BYTES, TIMESTAMP_BYTES};
use super::names::dataset_name;
use super::operand::Operand;
use super::tables::{Outcome, Row};

const READ_EXIT: &str = "GVBXRCK";
const LOOKUP_EXIT: &str = "GVBXLCK";
/// The field that keeps records of one key in the order of their files.
pub const ARRIVAL: &str = "MERGE-ORDER";
pub const ARRIVAL_DIGITS: usize = 14;
/// Each file's records are numbered from its own number times this.
const RECORDS_A_FILE: u64 = 10_000_000_000;

impl EntityCard {
    pub fn common_key(&self, parm: &MergeParm) -> Field {
        Field::text("COMMON-KEY", self.key.start..self.key.start + parm.break_len)
    }

    pub fn rest_of_key(&self, parm: &MergeParm) -> Option<Field> {
        (self.key.len() > parm.break_len)
            .then(|| Field::text("REST-OF-KEY", self.key.start + parm.break_len..self.key.end))
    }

    pub fn timestamp(&self) -> Option<Field> {
        self.timestamp.map(|start| Field::text("TIMESTAMP", start..start + TIMESTAMP_BYTES))
    }

    pub fn has_arrival(&self) -> bool {
        self.has_duplicates || self.files.len() > 1
    }

    fn key_fields(&self, parm: &MergeParm) -> impl Iterator<Item = Field> {
        [self.common_key(parm)].into_iter().chain(self.rest_of_key(parm)).chain(self.timestamp())
    }
}

impl<'t> Catalog<'t> {
    fn calls(&self, row: &Row, column: &str, module: &str) -> Outcome<bool> {
        Ok(row.has(column)
            && self.tables.follow(row, column, "Exit", "EXITID")?.text("MODULEID") == module)
    }

    /// Whether a physical file stands for the common-key buffer.
    pub fn is_buffer(&self, file: &Row) -> Outcome<bool> {
        self.calls(file, "READEXITID", READ_EXIT)
    }

    /// Whether a logical record is looked up in that buffer.
    pub fn is_in_buffer(&self, record: &Row) -> Outcome<bool> {
        self.calls(record, "LOOKUPEXITID", LOOKUP_EXIT)
    }

    pub fn parm(&self) -> Outcome<&'t MergeParm> {
        self.merge_parm.ok_or_else(|| "it uses the common-key buffer, whose set-up is not in the export; pass it with --merge-parm".into())
    }

    /// The entity of this name, read as the logical `record`.
    pub fn entity(&mut self, name: &str, record: &Row) -> Outcome<Dataset> {
        let parm = self.parm()?;
        let at = parm.entities.iter().position(|card| card.name.eq_ignore_ascii_case(name));
        let at = at.ok_or_else(|| format!("MERGPARM has no entity {}", dataset_name(name)))?;
        let card = &parm.entities[at];
        if let Some(obstacle) = &card.obstacle {
            return Err(format!(
                "the entity {} has {obstacle}, which is not translated",
                dataset_name(name)
            ));
        }
        let dataset = self.declared(format!("entity {at}"), |catalog| {
            let name = dataset_name(&card.name);
            let layout =
                catalog.new_layout(&name, format!("The entity {name}, with the buffer's prefix."));
            Ok(Dataset { entity: Some(at), ..catalog.new_table("entity", &name, layout) })
        })?;
        self.layouts[dataset.layout].add_record(self.tables, record);
        card.key_fields(parm)
            .try_for_each(|field| self.layouts[dataset.layout].name_of(&field).map(drop))?;
        Ok(dataset)
    }

    /// Completes the entities that are used, now that their layouts are known, and adds the views that fill them.
    pub fn finish_entities(&mut self) -> Outcome<()> {
        let Some(parm) = self.merge_parm else { return Ok(()) };
        for (at, card) in parm.entities.iter().enumerate() {
            let Ok(entity) = self.declared(format!("entity {at}"), |_| Err(String::new())) else {
                continue;
            };
            let layout = &mut self.layouts[entity.layout];
            let data_len = layout.len - PREFIX_BYTES;
            let format = Format { storage: Storage::Zoned, ..Format::text(ARRIVAL_DIGITS) };
            let arrival = card.has_arrival().then(|| Field {
                name: ARRIVAL.into(),
                offset: layout.len,
                format,
            });
            let key = card
                .key_fields(parm)
                .chain(arrival)
                .map(|field| layout.name_of(&field))
                .collect::<Outcome<Vec<_>>>()?;
            self.set("entity", &entity.name, "key", listed(&key));
            self.set("entity", &entity.name, "kind", quoted("virtual"));

            let layout = self.new_layout(
                &format!("{}_file", entity.name),
                format!("A file of the entity {}.", entity.name),
            );
            self.layouts[layout].name_of(&Field::text("RECORD-DATA", 0..data_len))?;
            for (number, file) in (0..).zip(&card.files) {
                let input = self.new_file(&dataset_name(&file.dd), layout).name;
                let mut text = format!(
                    "' Partition {partition} of category {shown} of {name}.\nVIEW {} READS {input}\n  \
                     COLUMN ENTITY-ID    PIC X(8) = {}\n  COLUMN PARTITION-ID PIC XX = \"{partition:02}\"\n  \
                     COLUMN CATEGORY-ID  PIC X = {shown}\n  COLUMN RECORD-DATA  PIC X({data_len}) = {{RECORD-DATA}}\n",
                    self.view_names.claim(&format!("read_{input}")),
                    Operand::of_text(&card.name).text,
                    partition = file.partition,
                    shown = Operand::of_text(&file.category.to_string()).text,
                    name = entity.name,
                );
                if card.has_arrival() {
                    text += &format!(
                        "  KEEP place PIC 9({ARRIVAL_DIGITS}) = {}\n  LET place = {{place}} + 1\n  COLUMN {ARRIVAL}  PIC 9({ARRIVAL_DIGITS}) = {{place}}\n",
                        number * RECORDS_A_FILE
                    );
                }
                self.feeders.push(format!(
                    "{text}  WRITE(SOURCE=DATA, DEST=ENTITY={{{}}}, MOVE=BYTES)\nENDVIEW\n",
                    entity.name
                ));
            }
        }
        Ok(())
    }
}
