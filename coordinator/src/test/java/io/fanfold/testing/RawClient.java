package io.fanfold.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;

/** An HTTP client that sends and reads only when it is told to. */
public final class RawClient implements AutoCloseable {
    private static final int TIMEOUT_MILLIS = 60_000;

    private final Socket socket = new Socket();

    public RawClient(Api api, String text) {
        try {
            socket.setReceiveBufferSize(64 << 10);
            socket.setSoTimeout(TIMEOUT_MILLIS);
            socket.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), api.port()), TIMEOUT_MILLIS);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        send(text);
    }

    public static RawClient get(Api api, String path) {
        return new RawClient(api, head("GET " + path, ""));
    }

    /** A request that announces a body of {@code length} bytes, and sends only its start. */
    public static RawClient post(Api api, String path, int length, String start) {
        return new RawClient(api, head("POST " + path, "Content-Length: " + length + "\r\n") + start);
    }

    /** Does nothing once the server has closed the connection. */
    public RawClient send(String text) {
        try {
            socket.getOutputStream().write(text.getBytes(ISO_8859_1));
            return this;
        } catch (SocketException closed) {
            return this;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Fewer bytes if the server closes the connection first, and none if it resets it. */
    public String read(int count) {
        try {
            return new String(socket.getInputStream().readNBytes(count), ISO_8859_1);
        } catch (SocketException reset) {
            return "";
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public String readToEnd() {
        return read(Integer.MAX_VALUE);
    }

    public boolean hasAnswer() {
        try {
            return socket.getInputStream().available() > 0;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        try {
            socket.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String head(String line, String headers) {
        return line + " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nAuthorization: Bearer " + Api.ADMIN + "\r\n"
                + headers + "\r\n";
    }
}
