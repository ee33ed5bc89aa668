//! MERGPARM: the cards that set up SAFR's common-key buffer.

use std::ops::Range;

/// The bytes that the buffer puts before each record: its entity, its partition and its category.
pub const PREFIX_BYTES: usize = 11;
pub const TIMESTAMP_BYTES: usize = 10;

#[derive(Default)]
pub struct MergeParm {
    /// The length of the common key.
    pub break_len: usize,
    /// Whether a lookup that finds nothing lets the run go on.
    pub allows_misses: bool,
    pub entities: Vec<EntityCard>,
}

pub struct EntityCard {
    pub name: String,
    pub files: Vec<PartitionFile>,
    /// The key's bytes in a record with its prefix.
    pub key: Range<usize>,
    pub timestamp: Option<usize>,
    pub has_duplicates: bool,
    /// What the card asks for that is not translated.
    pub obstacle: Option<String>,
}

pub struct PartitionFile {
    pub dd: String,
    pub partition: usize,
    pub category: char,
}

struct Card(Vec<char>);

impl Card {
    /// The columns from `first` to `last`, counted from 1.
    fn text(&self, first: usize, last: usize) -> String {
        self.0.iter().take(last).skip(first - 1).collect::<String>().trim().to_owned()
    }

    fn number(&self, first: usize, last: usize, what: &str) -> Result<usize, String> {
        match &*self.text(first, last) {
            "" => Ok(0),
            text => text.parse::<u16>().map(usize::from).map_err(|_| {
                format!("columns {first} to {last} must have {what}, and have {text:?}")
            }),
        }
    }

    fn entity(&self, name: String) -> Result<EntityCard, String> {
        let template = self.text(15, 22);
        let partitions = self.number(37, 38, "the first partition")?
            ..=self.number(40, 41, "the last partition")?;
        let file = |(category, partition): (char, usize)| PartitionFile {
            dd: template
                .replace('%', &category.to_string())
                .replace("!!", &format!("{partition:02}")),
            partition,
            category,
        };
        let categories = self.text(24, 35).replace(' ', "");
        let pairs = categories
            .chars()
            .flat_map(|category| partitions.clone().map(move |partition| (category, partition)));
        let key_start = self.number(50, 51, "the key's position")?;
        let key_len = self.number(53, 54, "the key's length")?;
        if template.is_empty() || key_start == 0 || key_len == 0 {
            return Err("an entity needs its DD name from column 15, and its key's position and length from column 50".into());
        }
        let obstacle = if self.number(47, 48, "the prefix's length")? != PREFIX_BYTES {
            Some(format!("a prefix of other than {PREFIX_BYTES} bytes"))
        } else {
            (!self.text(45, 45).is_empty()).then(|| "a collapse option".to_owned())
        };
        Ok(EntityCard {
            name,
            files: pairs.map(file).collect(),
            key: PREFIX_BYTES + key_start - 1..PREFIX_BYTES + key_start - 1 + key_len,
            timestamp: self
                .number(56, 57, "the timestamp's position")?
                .checked_sub(1)
                .map(|offset| PREFIX_BYTES + offset),
            has_duplicates: false,
            obstacle,
        })
    }
}

impl MergeParm {
    /// The error has the line, if there is one.
    pub fn parse(text: &str) -> Result<Self, (Option<u64>, String)> {
        let mut parm = Self::default();
        let mut options = Vec::new();
        for (number, line) in (1..)
            .zip(text.lines().flat_map(|line| line.split('\r')))
            .filter(|(_, line)| !line.starts_with('*'))
        {
            let card = Card(line.chars().take(72).collect());
            let at_line = |problem| (Some(number), problem);
            let name = card.text(1, 8).to_uppercase();
            match &*name {
                _ if card.text(1, 72).trim_matches('\u{1A}').is_empty() => {}
                _ if line.contains('\t') => {
                    return Err(at_line("a card goes by columns, so it cannot have tabs".into()));
                }
                "LRBUFFER" | "EXTENSIO" => {}
                "BREAKLEN" => {
                    parm.break_len =
                        card.number(24, 33, "the common key's length").map_err(at_line)?
                }
                "NOTFND" => {
                    parm.allows_misses = ["CONT", "MESS", "MSG"]
                        .iter()
                        .any(|word| card.text(24, 33).to_uppercase().starts_with(word))
                }
                _ if !card.text(10, 13).is_empty() => {
                    options.push((number, name, card.text(10, 13).to_uppercase()))
                }
                _ if parm.entities.iter().any(|entity| entity.name == name) => {
                    return Err(at_line(format!("{name} has a card already")));
                }
                _ => parm.entities.push(card.entity(name).map_err(at_line)?),
            }
        }
        for (number, name, option) in options {
            let entity = parm.entities.iter_mut().find(|entity| entity.name == name);
            let entity = entity.ok_or_else(|| {
                (Some(number), format!("{name} has an option, and no card of its own"))
            })?;
            match &*option {
                "DUPS" => entity.has_duplicates = true,
                other => entity.obstacle = Some(format!("the option {other}")),
            }
        }
        match parm.entities.iter().find(|entity| entity.key.len() < parm.break_len) {
            _ if parm.break_len == 0 => {
                Err((None, "there is no BREAKLEN card with the common key's length".into()))
            }
            Some(entity) => {
                Err((None, format!("the key of {} is shorter than BREAKLEN", entity.name)))
            }
            None => Ok(parm),
        }
    }
}
