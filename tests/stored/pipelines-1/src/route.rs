use runbook_pipeline::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Ticket, Topic};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Routing {
    pub queue: String,
    pub urgent: bool,
}

impl Routing {
    pub fn to(queue: &str) -> Self {
        Self { queue: queue.into(), urgent: false }
    }

    pub fn urgent(self) -> Self {
        Self { urgent: true, ..self }
    }
}

pub fn route() -> Unit<(Ticket, Option<Topic>), Routing> {
    let vague = Ticket { subject: "Urgent".into(), body: "Call me.".into() };
    unit!("route", async |(ticket, topic): (Ticket, Option<Topic>), _cx: &Ctx| {
        let routing = Routing::to(match topic {
            Some(Topic::Refund) => "finance",
            Some(Topic::Error) => "engineering",
            Some(Topic::Login) => "support",
            None => "front desk",
        });
        let text = format!("{} {}", ticket.subject, ticket.body).to_lowercase();
        Ok(if text.contains("urgent") { routing.urgent() } else { routing })
    })
    .case_gives(
        "no topic goes to a person",
        (vague, None),
        Routing::to("front desk").urgent(),
    )
}
