//! What every guarded kernel has: a prologue that sets up the work-item's state, and one way out that reports it.

use crate::analysis::control::uniformity::Loop;
use crate::llvm::{Block, Inserter, Module, Value};
use crate::passes::common::origin::make_prologue;
use vulcl_interface::guard::Guards;

/// The size of `Item` in `guard.cl`.
const ITEM_WORDS: usize = 4;

pub struct Frame<'m> {
    pub module: &'m Module<'m>,
    pub kernel: Value<'m>,
    /// The jump that ends the entry block. All the kernel's private objects are before it.
    pub prologue_end: Value<'m>,
    pub item: Value<'m>,
    /// Where a work-item goes when it has ended or is stopped. It holds only a jump to `exit`.
    pub finish: Block<'m>,
    pub exit: Block<'m>,
    has_time_limit: Value<'m>,
}

impl<'m> Frame<'m> {
    pub fn new(module: &'m Module, kernel: Value<'m>, guards: Guards) -> Self {
        let ends: Vec<_> = kernel.blocks().into_iter().filter(|block| block.successors().is_empty()).collect();
        let prologue_end = make_prologue(module, kernel);
        let item = module.before(prologue_end).allocate(module.integer_type(64).array(ITEM_WORDS));
        let [finish, exit] = [(); 2].map(|()| module.add_block(kernel));
        let has_time_limit = module.integer_type(1).integer(guards.time_limit.into());
        let frame = Self { module, kernel, prologue_end, item, finish, exit, has_time_limit };

        frame.call(&frame.prologue(), "begin", &[item]);
        for end in ends {
            module.at_end(module.split_before(end.terminator())).jump(finish);
        }
        module.at_end(finish).jump(exit);
        let exit = module.at_end(exit);
        frame.call(&exit, "end", &[item]);
        exit.leave();
        frame
    }

    pub fn prologue(&self) -> Inserter<'m> {
        self.module.before(self.prologue_end)
    }

    /// Calls a function of `guard.cl` that gives nothing.
    pub fn call(&self, at: &Inserter<'m>, name: &str, arguments: &[Value<'m>]) {
        at.call(&format!("__vulcl_guard_{name}"), self.module.void_type(), arguments);
    }

    /// Calls a function of `guard.cl` that gives a condition.
    pub fn test(&self, at: &Inserter<'m>, name: &str, arguments: &[Value<'m>]) -> Value<'m> {
        at.call(&format!("__vulcl_guard_{name}"), self.module.integer_type(1), arguments)
    }

    /// Makes each iteration of these loops count toward the next poll, at which the work-item may stop.
    pub fn poll(&self, loops: &[Loop<'m>]) {
        if !loops.is_empty() {
            self.call(&self.prologue(), "begin_polls", &[self.item, self.has_time_limit]);
        }
        for &Loop { start, cost, .. } in loops {
            let (module, iteration) = (self.module, start.block());
            let (header, poll) = (module.at_end(module.split_before(start)), module.add_block(self.kernel));
            header.branch(self.test(&header, "poll_is_due", &[self.item, module.word(cost)]), poll, iteration);
            let poll = module.at_end(poll);
            poll.branch(self.test(&poll, "must_stop", &[self.item, self.has_time_limit]), self.finish, iteration);
        }
    }
}
