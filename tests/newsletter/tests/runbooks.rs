use newsletter::{Application, Settings};
use runbook_harness::prelude::*;
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, ResponseTemplate};

async fn start(_: Launch) -> Result<Server> {
    let mail = MockServer::start().await;
    let app = Application::build(Settings { port: 0, mail_url: mail.uri() }).await?;
    let port = app.port();
    Ok(Server::new(app.run_until_stopped()).at(port).state(mail))
}

#[runbook("newsletter.subscribe")]
mod subscribe {
    use super::*;

    #[covers("The mail service expects one e-mail.")]
    async fn expect_one_mail(pass: &Pass) -> Result {
        let mock = Mock::given(path("/email")).respond_with(ResponseTemplate::new(200));
        mock.expect(1).mount(pass.app::<MockServer>()?).await;
        Ok(())
    }
}

runbooks!("*");

runbook_harness::main!(Harness::new().app(start));
