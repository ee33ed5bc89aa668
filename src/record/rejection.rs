//! A record that is set aside, and why.

use serde::{Deserialize, Serialize};

use crate::error::{DataError, Hex, unhex};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rejection {
    pub file: String,
    pub record: Option<u64>,
    pub offset: Option<u64>,
    pub field: Option<String>,
    pub reason: String,
    /// The view that said REJECT.
    pub view: Option<String>,
    #[serde(rename = "hex", serialize_with = "to_hex", deserialize_with = "from_hex")]
    pub bytes: Vec<u8>,
}

fn to_hex<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&Hex(bytes))
}

fn from_hex<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    unhex(&String::deserialize(deserializer)?).ok_or_else(|| serde::de::Error::custom("not hex"))
}

impl Rejection {
    pub fn new(error: DataError, bytes: &[u8]) -> Self {
        let DataError { file, record, offset, field, problem, details, .. } = error;
        let facts = details.iter().map(|(label, text)| format!("; {label}: {text}"));
        Self {
            file,
            record,
            offset,
            field,
            reason: problem + &facts.collect::<String>(),
            view: None,
            bytes: bytes.to_vec(),
        }
    }
}

impl From<Rejection> for DataError {
    fn from(rejection: Rejection) -> Self {
        let Rejection { file, record, offset, field, reason, view, .. } = rejection;
        let problem =
            view.map_or(reason.clone(), |view| format!("the view `{view}` rejects it: {reason}"));
        Self { record, offset, field, ..Self::new(file, problem) }
    }
}
