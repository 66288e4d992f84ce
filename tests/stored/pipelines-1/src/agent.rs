//! Asks the model for a ticket's topic until its answer names exactly one.

use runbook_pipeline::prelude::*;
use serde::{Deserialize, Serialize};

use crate::model::{Message, model};
use crate::parse::Ticket;

const MAX_TURNS: usize = 3;
const TASK: &str = "Name the topic of each support ticket in one word: refund, error or login.";
const RETRY: &str = "That is none of refund, error and login. Which of those is closest?\nTopic?";
const EXAMPLES: [(&str, &str); 3] = [
    ("I paid too much and want my money back.", "refund"),
    ("The page freezes and shows an error.", "error"),
    ("I cannot sign in to my profile.", "login"),
];

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    Refund,
    Error,
    Login,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Finding {
    /// `None` if the model never settled on one.
    pub topic: Option<Topic>,
    pub answers: Vec<String>,
}

pub fn agent() -> Unit<Ticket, Finding> {
    unit!("agent", async |ticket: Ticket, cx: &Ctx| {
        let mut transcript = opening(&ticket);
        let mut finding = Finding { topic: None, answers: Vec::new() };
        for turn in 0..MAX_TURNS {
            let ask = async |cx: &Ctx| Ok(cx.call(&model(), transcript.clone()).await?);
            let answer = cx.cached(&format!("turn-{turn}"), &transcript, ask).await?;
            finding.topic = topic_in(&answer);
            finding.answers.push(answer.clone());
            if finding.topic.is_some() {
                break;
            }
            transcript.push(Message::new("assistant", answer));
            transcript.push(Message::new("user", RETRY));
        }
        Ok(finding)
    })
    .kind(Kind::Llm)
    .checks(|finding| {
        let blank = finding.answers.iter().filter(|answer| answer.trim().is_empty());
        [Check::none("no answer is blank", blank).reason("the endpoint may cut replies off")]
    })
    .case(
        "a locked profile",
        Ticket { subject: "Locked out".into(), body: "I cannot log in.".into() },
    )
}

fn opening(ticket: &Ticket) -> Vec<Message> {
    let ask = |text: &str| Message::new("user", format!("Ticket: {text}\nTopic?"));
    let examples =
        EXAMPLES.iter().flat_map(|(text, topic)| [ask(text), Message::new("assistant", *topic)]);
    let own = ask(&format!("{}. {}", ticket.subject, ticket.body));
    [Message::new("system", TASK)].into_iter().chain(examples).chain([own]).collect()
}

fn topic_in(answer: &str) -> Option<Topic> {
    let topics = [("refund", Topic::Refund), ("error", Topic::Error), ("login", Topic::Login)];
    let answer = answer.to_lowercase();
    let mut named = topics.into_iter().filter(|(word, _)| answer.contains(word));
    named.next().filter(|_| named.next().is_none()).map(|(_, topic)| topic)
}
