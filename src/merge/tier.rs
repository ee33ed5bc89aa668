//! The age bands that stored records lie in.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// An age band. They order oldest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// Earlier years.
    History,
    /// Earlier months of this year.
    Annual,
    /// Earlier weeks of this month.
    Monthly,
    /// This week.
    Weekly,
}

impl Tier {
    /// Every tier, oldest first.
    pub const ALL: [Self; 4] = [Self::History, Self::Annual, Self::Monthly, Self::Weekly];
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Tier {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|tier| tier.to_string().eq_ignore_ascii_case(name));
        found.ok_or_else(|| "the tiers are history, annual, monthly and weekly".into())
    }
}

/// A set of tiers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tiers(u8);

impl Tiers {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(0b1111);

    #[inline]
    pub fn contains(self, tier: Tier) -> bool {
        self.0 & Self::from(tier).0 != 0
    }

    #[must_use]
    pub fn with(self, other: impl Into<Self>) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl From<Tier> for Tiers {
    #[inline]
    fn from(tier: Tier) -> Self {
        Self(1 << tier as u8)
    }
}
