//! Sorts a support ticket: reads the e-mail, lets an agent name its topic, and picks a queue.
//!
//! Each unit has a file of its own, so that an edit records only that one anew.

mod agent;
mod model;
mod parse;
mod route;

use runbook_pipeline::prelude::*;

pub use agent::{Finding, Topic, agent};
pub use model::model;
pub use parse::{Ticket, parse};
pub use route::{Routing, route};

pub fn triage() -> Pipeline<String, Routing> {
    Pipeline::new("triage", async |mail: String, cx: &Ctx| {
        let ticket = cx.call(&parse(), mail).await?;
        let finding = cx.call(&agent(), ticket.clone()).await?;
        Ok(cx.call(&route(), (ticket, finding.topic)).await?)
    })
    .case_gives(
        "a double charge",
        include_str!("../tickets/charged-twice.txt").into(),
        Routing::to("finance"),
    )
    .case_gives(
        "a crash",
        include_str!("../tickets/crash.txt").into(),
        Routing::to("engineering").urgent(),
    )
}
