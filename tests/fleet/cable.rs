//! A way to the database that can go dead as a network does: in silence.

use std::sync::Arc;

use reqwest::Url;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::support::run;

pub struct Cable {
    pub url: Url,
    is_cut: Arc<watch::Sender<bool>>,
    _task: AbortOnDropHandle<()>,
}

impl Cable {
    pub fn to(database: &Url) -> Self {
        let (mut url, is_cut) = (database.clone(), Arc::new(watch::Sender::new(false)));
        let server = format!("{}:{}", url.host_str().unwrap(), url.port().unwrap());
        run(async move {
            let (listener, switch) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), is_cut.clone());
            url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
            let task = tokio::spawn(async move {
                let mut open = tokio::task::JoinSet::new();
                while let Ok((client, _)) = listener.accept().await {
                    open.spawn(carry(client, server.clone(), switch.subscribe()));
                }
            });
            Self { url, is_cut, _task: AbortOnDropHandle::new(task) }
        })
    }

    /// Connections that were open or begun during a cut stay open and silent for good.
    pub fn set_cut(&self, is_cut: bool) {
        self.is_cut.send_replace(is_cut);
    }
}

async fn carry(mut client: TcpStream, server: String, mut is_cut: watch::Receiver<bool>) {
    let mut server = TcpStream::connect(server).await.unwrap();
    [&client, &server].into_iter().for_each(|end| end.set_nodelay(true).unwrap());
    tokio::select! {
        biased;
        _ = is_cut.wait_for(|is_cut| *is_cut) => {}
        _ = tokio::io::copy_bidirectional(&mut client, &mut server) => return,
    }
    std::future::pending().await
}
