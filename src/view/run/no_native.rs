//! What stands for `native` in a build that only interprets.

use super::fusion::Fusion;
use super::machine::{Flow, Machine};
use super::outside::Outside;
use crate::ids::EntityId;
use crate::merge::Walk;
use crate::view::fault::FaultResult;
use crate::view::program::Statement;

impl<'a> Machine<'a> {
    pub fn run_fusion(
        &mut self,
        fusion: &'a Fusion<'a>,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<()> {
        self.interpret_fusion(fusion, outside)
    }

    pub fn run_loop_body(
        &mut self,
        _counter: usize,
        block: &'a [Statement],
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<Flow> {
        self.block(block, outside)
    }

    pub fn note_change(&mut self, _: EntityId) {}

    pub fn note_next_key(&mut self) {}

    pub fn count_overwrites(&mut self, _: &mut Walk) {}
}
