//! HTTP/2.

use std::future::poll_fn;

use bytes::Bytes;
use h2::server::SendResponse;
use h2::{Reason, RecvStream, SendStream};
use http::Request;

use super::{Fetch, Responder, chunks};
use crate::{Error, Host, Stream};

/// As large as the lab lets TCP's window grow, so that flow control never hides the path.
const WINDOW_BYTES: u32 = 64 * 1024 * 1024;

#[derive(Clone)]
pub(crate) struct Connection(h2::client::SendRequest<Bytes>);

impl Connection {
    pub(crate) async fn open(host: &dyn Host, stream: Box<dyn Stream>) -> Result<Self, Error> {
        let (requests, driver) = h2::client::Builder::new()
            .initial_window_size(WINDOW_BYTES)
            .initial_connection_window_size(WINDOW_BYTES)
            .enable_push(false)
            .handshake(stream)
            .await
            .map_err(Error::transfer)?;
        // The requests report whatever ends the connection.
        host.spawn(Box::pin(async move {
            let _ = driver.await;
        }));
        Ok(Self(requests))
    }

    pub(crate) async fn fetch(
        &mut self,
        server_name: &str,
        fetch: Fetch,
        first_byte: impl FnOnce(),
    ) -> Result<(), Error> {
        let mut requests = self.0.clone().ready().await.map_err(Error::transfer)?;
        let upload = fetch.upload_bytes();
        let (response, body) = requests
            .send_request(fetch.request(server_name)?, upload == 0)
            .map_err(Error::transfer)?;
        send_body(body, upload).await.map_err(Error::transfer)?;
        let mut response = response.await.map_err(Error::transfer)?;
        first_byte();
        fetch.check_status(response.status().as_u16())?;
        fetch.check_length(
            discard_body(response.body_mut())
                .await
                .map_err(Error::transfer)?,
        )
    }
}

pub(crate) async fn serve(stream: Box<dyn Stream>, responder: &Responder) -> Result<(), h2::Error> {
    let mut connection = h2::server::Builder::new()
        .initial_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .handshake(stream)
        .await?;
    while let Some(accepted) = connection.accept().await {
        let (request, reply) = accepted?;
        let own_responder = responder.clone();
        responder.host.spawn(Box::pin(async move {
            let _ = respond(request, reply, own_responder).await;
        }));
    }
    Ok(())
}

async fn respond(
    request: Request<RecvStream>,
    mut reply: SendResponse<Bytes>,
    responder: Responder,
) -> Result<(), h2::Error> {
    let (head, mut body) = request.into_parts();
    discard_body(&mut body).await?;
    let (response, length) = responder
        .answer_request(&Request::from_parts(head, ()))
        .await;
    send_body(reply.send_response(response, length == 0)?, length).await
}

async fn send_body(mut stream: SendStream<Bytes>, length: u64) -> Result<(), h2::Error> {
    let mut unsent = length;
    for mut chunk in chunks(length) {
        while !chunk.is_empty() {
            // Waiting for capacity keeps a large body out of memory.
            stream.reserve_capacity(chunk.len());
            let room = match stream.capacity() {
                0 => poll_fn(|context| stream.poll_capacity(context))
                    .await
                    .ok_or(Reason::CANCEL)??,
                room => room,
            };
            let part = chunk.split_to(room.min(chunk.len()));
            unsent -= part.len() as u64;
            stream.send_data(part, unsent == 0)?;
        }
    }
    Ok(())
}

async fn discard_body(body: &mut RecvStream) -> Result<u64, h2::Error> {
    let mut received = 0;
    while let Some(data) = body.data().await {
        let length = data?.len();
        body.flow_control().release_capacity(length)?;
        received += length as u64;
    }
    Ok(received)
}
