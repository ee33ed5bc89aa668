//! A request for a roll, and its result.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::civil::Date;

use crate::convert::encode;
use crate::error::Error;
use crate::merge::Tier;
use crate::update::{PassOptions, Report};

/// A request to roll one date's feeds into the store.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Roll {
    /// The business date.
    pub date: Date,
    /// Each feed's entity or `[file]`, and its path: records, or CSV or JSON Lines by its ending;
    /// `-` is standard input.
    pub feeds: Vec<(String, PathBuf)>,
    /// Move the feeds and all younger tiers into this tier now.
    pub into: Option<Tier>,
    /// Sort the feeds, stably, instead of requiring them in order.
    pub sort_feeds: bool,
    /// Count everything and store nothing.
    pub dry_run: bool,
    /// Add late feeds to a date that has been rolled.
    pub supplement: bool,
    /// Add the feeds to `date` as if they had come in time, and roll every later date again.
    pub late: bool,
    /// With `late`, the feeds replace those of the same names that `date` has.
    pub instead: bool,
    /// Apply an event feed although it has been applied before.
    pub again: bool,
    /// Let a full feed delete more keys than `max_deletes`.
    pub allow_deletes: bool,
    /// ONDEMAND views to run as well as the usual ones.
    pub views: Vec<String>,
    /// The name and value of each `PARAM`.
    pub parameters: Vec<(String, String)>,
    /// Views and common keys whose statements go to the `trace` of the settings.
    /// An empty text stands for all of them.
    pub trace: Vec<String>,
    /// How feeds in CSV or JSON Lines are read.
    pub encode: encode::EncodeOptions,
}

impl Roll {
    /// A roll with no feeds and no options.
    pub fn new(date: Date) -> Self {
        Self {
            date,
            feeds: Vec::new(),
            into: None,
            sort_feeds: false,
            dry_run: false,
            supplement: false,
            late: false,
            instead: false,
            again: false,
            allow_deletes: false,
            views: Vec::new(),
            parameters: Vec::new(),
            trace: Vec::new(),
            encode: encode::EncodeOptions::default(),
        }
    }

    /// Adds `file` to the feed of `entity`, or makes it the path of a `[file]`.
    #[must_use]
    pub fn feed(mut self, entity: impl Into<String>, file: impl Into<PathBuf>) -> Self {
        self.feeds.push((entity.into(), file.into()));
        self
    }

    pub(in crate::repository) fn options(&self) -> PassOptions {
        PassOptions {
            date: self.date,
            feeds: self.feeds.clone(),
            sort_feeds: self.sort_feeds,
            is_supplement: self.supplement,
            allow_deletes: self.allow_deletes,
            runs_usual_views: true,
            views: self.views.clone(),
            parameters: self.parameters.clone(),
            trace: self.trace.clone(),
            text: self.encode.clone(),
        }
    }

    /// Its parameters, by their names in lower case.
    pub(in crate::repository) fn parameters_by_name(&self) -> BTreeMap<String, String> {
        self.parameters.iter().map(|(name, value)| (name.to_lowercase(), value.clone())).collect()
    }

    /// The arguments of a `roll` command that asks for the same.
    pub(in crate::repository) fn arguments(&self) -> Vec<String> {
        let feeds =
            self.feeds.iter().map(|(name, path)| ("--feed", format!("{name}={}", path.display())));
        let parameters =
            self.parameters.iter().map(|(name, value)| ("--param", format!("{name}={value}")));
        let views = self.views.iter().map(|view| ("--view", view.clone()));
        let valued = [("--date", self.date.to_string())]
            .into_iter()
            .chain(feeds)
            .chain(self.into.map(|tier| ("--into", tier.to_string())))
            .chain(views)
            .chain(parameters);
        let switches = [
            ("--sort-feeds", self.sort_feeds),
            ("--supplement", self.supplement),
            ("--late", self.late),
            ("--instead", self.instead),
            ("--again", self.again),
            ("--allow-deletes", self.allow_deletes),
        ];
        let switches =
            switches.into_iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.to_owned());
        valued
            .flat_map(|(flag, value)| [flag.to_owned(), value])
            .chain(self.encode.flags())
            .chain(switches)
            .collect()
    }
}

/// What a roll did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Rolled {
    /// The control report.
    pub report: Report,
    /// This roll had been done before. Nothing was done now, and the report is that roll's.
    pub repeated: bool,
    /// What the user should know about how files were read and written.
    pub notes: Vec<String>,
    /// What looks like a mistake in the request, although it was carried out.
    pub warnings: Vec<String>,
    /// A failure after the commit.
    pub aftermath: Option<Error>,
}
