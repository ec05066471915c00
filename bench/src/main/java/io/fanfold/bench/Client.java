package io.fanfold.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.database.Json;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;

/**
 * One kept-alive HTTP connection. The clients share the machine with the servers, and a general client would take a
 * third of it.
 */
final class Client implements AutoCloseable {
    private final Socket socket;
    private final InputStream in;
    private final String token;

    /** A request; one with no body is a GET. */
    record Call(String method, String path, byte[] body) {
        static Call get(String path) {
            return new Call("GET", path, new byte[0]);
        }

        static Call of(String method, String path, String body) {
            return new Call(method, path, body.getBytes(UTF_8));
        }
    }

    Client(int port, String token) {
        this.token = token;
        try {
            socket = new Socket(InetAddress.getLoopbackAddress(), port);
            socket.setTcpNoDelay(true);
            socket.setSoTimeout(600_000);
            in = new BufferedInputStream(socket.getInputStream(), 1 << 16);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the body, and throws unless the status is 2xx. */
    byte[] send(Call call) {
        try {
            ByteArrayOutputStream request = new ByteArrayOutputStream();
            request.write((call.method() + " " + call.path() + " HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer "
                            + token + "\r\nContent-Length: " + call.body().length + "\r\n\r\n")
                    .getBytes(UTF_8));
            request.write(call.body());
            request.writeTo(socket.getOutputStream());
            String status = line();
            int length = 0;
            for (String header = line(); !header.isEmpty(); header = line()) {
                length = header.startsWith("Content-Length: ")
                        ? Integer.parseInt(header.substring("Content-Length: ".length()))
                        : header.startsWith("Transfer-Encoding: ") ? -1 : length;
            }
            byte[] body = length < 0 ? chunks() : in.readNBytes(length);
            if (!status.startsWith("HTTP/1.1 2")) {
                throw new IllegalStateException(status + ": " + new String(body, UTF_8));
            }
            return body;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    JsonNode json(Call call) {
        return Json.read(send(call), JsonNode.class);
    }

    @Override
    public void close() {
        try {
            socket.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private byte[] chunks() throws IOException {
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        for (int size = -1; size != 0; line()) {
            size = Integer.parseInt(line(), 16);
            body.write(in.readNBytes(size));
        }
        return body.toByteArray();
    }

    private String line() throws IOException {
        StringBuilder line = new StringBuilder();
        for (int next = in.read(); next != '\n'; next = in.read()) {
            if (next < 0) {
                throw new EOFException();
            }
            line.append((char) next);
        }
        return line.substring(0, line.length() - 1);
    }
}
