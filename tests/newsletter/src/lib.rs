//! An actix-web app that builds its own server, and binds its own port.

use std::io;
use std::net::TcpListener;

use actix_web::{App, HttpResponse, HttpServer, web};

pub struct Settings {
    pub port: u16,
    pub mail_url: String,
}

pub struct Application {
    port: u16,
    server: actix_web::dev::Server,
}

impl Application {
    pub async fn build(settings: Settings) -> io::Result<Self> {
        let listener = TcpListener::bind(("127.0.0.1", settings.port))?;
        let port = listener.local_addr()?.port();
        let client = reqwest::Client::builder().no_proxy().build().map_err(io::Error::other)?;
        let mailer = web::Data::new(Mailer { client, url: settings.mail_url });
        let app = move || {
            App::new()
                .route("/health", web::get().to(HttpResponse::Ok))
                .route("/subscriptions", web::post().to(subscribe))
                .app_data(mailer.clone())
        };
        Ok(Self { port, server: HttpServer::new(app).listen(listener)?.run() })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub async fn run_until_stopped(self) -> io::Result<()> {
        self.server.await
    }
}

struct Mailer {
    client: reqwest::Client,
    url: String,
}

impl Mailer {
    async fn confirm(&self, address: String) -> reqwest::Result<()> {
        let request = self.client.post(format!("{}/email", self.url)).body(address);
        request.send().await?.error_for_status().map(drop)
    }
}

async fn subscribe(mailer: web::Data<Mailer>, body: String) -> HttpResponse {
    if let Err(error) = mailer.confirm(body).await {
        tracing::error!("no confirmation was sent: {error}");
        return HttpResponse::InternalServerError().finish();
    }
    HttpResponse::Ok().finish()
}
