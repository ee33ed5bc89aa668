//! keyroll as its users meet it: the command, and the library against a plain model.

mod bad_input;
mod bytes;
mod care;
mod copybooks;
mod decode;
mod definition;
mod demo;
mod encode;
mod examine;
mod exits;
mod feeds;
mod framing;
mod init;
mod layers;
mod ledger;
mod lossless;
mod manual;
mod merge;
mod model;
mod page;
mod release;
mod reruns;
mod rolls;
mod sandbox;
mod shards;
mod views;
