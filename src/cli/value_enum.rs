//! Lets a program's own clap flags take a [`Recfm`] or a [`MergeKind`].

use clap::ValueEnum;
use clap::builder::PossibleValue;

use super::args::Choice;
use crate::{MergeKind, Recfm};

impl ValueEnum for Recfm {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::F, Self::V, Self::Vb, Self::Vbs, Self::Text]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        self.spelling()
    }
}

impl ValueEnum for MergeKind {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Event, Self::Current]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        self.spelling()
    }
}
