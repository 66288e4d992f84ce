use runbook_pipeline::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub subject: String,
    pub body: String,
}

pub fn parse() -> Unit<String, Ticket> {
    unit!("parse", async |mail: String, _cx: &Ctx| {
        let mut lines = mail.lines().map(str::trim).filter(|line| !line.is_empty());
        let subject = lines.next().and_then(|line| line.strip_prefix("Subject:"));
        let subject = subject.ok_or("the first line is no subject")?.trim().to_owned();
        let own = lines.filter(|line| !line.starts_with('>'));
        Ok(Ticket { subject, body: own.collect::<Vec<_>>().join(" ") })
    })
    .kind(Kind::Parse)
    .validate_input(|mail| if mail.len() > 4000 { Err("it is too long".into()) } else { Ok(()) })
    .check("it has a body", |ticket| !ticket.body.is_empty())
    .case_gives(
        "quoted lines are dropped",
        "Subject: Re: Invoice\n\nStill wrong.\n> We have fixed it.".into(),
        Ticket { subject: "Re: Invoice".into(), body: "Still wrong.".into() },
    )
}
