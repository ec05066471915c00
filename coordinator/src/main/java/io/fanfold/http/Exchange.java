package io.fanfold.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.exc.UnrecognizedPropertyException;
import io.fanfold.database.Json;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.ClientPace;
import io.fanfold.query.syntax.Parameter;
import io.fanfold.render.Bytes;
import io.fanfold.write.Answer;
import io.javalin.http.Context;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import org.eclipse.jetty.ee10.servlet.ServletContextRequest;
import org.eclipse.jetty.io.EndPoint;

/** One request and its response, with the request's time and memory. */
record Exchange(Context context, Allowance allowance) {
    static final String JSON = "application/json; charset=utf-8";
    static final int LARGEST_BODY = 16 << 20;

    private static final ObjectReader STRICT = Json.MAPPER
            .reader()
            .with(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .without(DeserializationFeature.ACCEPT_FLOAT_AS_INT);

    String table() {
        return context.pathParam("table");
    }

    List<Parameter> parameters() {
        return Parameter.parse(context.queryString());
    }

    /** All lines of a header, as one list. */
    String header(String name) {
        return context.header(name) == null
                ? ""
                : String.join(",", Collections.list(context.req().getHeaders(name)));
    }

    String body() {
        try {
            String encoding = header("Content-Encoding");
            if (!encoding.isEmpty() && !encoding.equalsIgnoreCase("identity")) {
                throw ErrorCode.UNSUPPORTED_MEDIA_TYPE.error(
                        "A body with the Content-Encoding " + encoding + " is not supported");
            }
            long stated = context.req().getContentLengthLong();
            InputStream stream = stated > LARGEST_BODY
                    ? InputStream.nullInputStream()
                    : context.req().getInputStream();
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            byte[] buffer = new byte[stated < 0 ? 8192 : (int) Math.min(stated + 1, 65_536)];
            // Charged as it arrives, and twice, because a write copies its body on the way to the shards.
            for (int count = receive(stream, buffer);
                    count > 0 && bytes.size() <= LARGEST_BODY;
                    count = receive(stream, buffer)) {
                allowance.check();
                allowance.charge(2L * count);
                bytes.write(buffer, 0, count);
            }
            if (Math.max(stated, bytes.size()) > LARGEST_BODY) {
                throw ErrorCode.TOO_LARGE
                        .error("A body can have at most " + (LARGEST_BODY >> 20) + " MB")
                        .withHint("Send it in several requests.");
            }
            String text = UTF_8.newDecoder()
                    .decode(ByteBuffer.wrap(bytes.toByteArray()))
                    .toString();
            return text.startsWith("\uFEFF") ? text.substring(1) : text;
        } catch (CharacterCodingException e) {
            throw ErrorCode.BAD_BODY.error("The body is not UTF-8 text");
        } catch (IOException e) {
            throw ErrorCode.BAD_BODY.error("The body did not arrive whole");
        }
    }

    /** The body as a record. A field that the record lacks is refused, because it is likely misspelled. */
    <T> T body(Class<T> type) {
        try {
            T value = STRICT.readValue(body(), type);
            if (value == null) {
                throw ErrorCode.BAD_BODY.error("The body must be a JSON object");
            }
            return value;
        } catch (UnrecognizedPropertyException e) {
            throw ErrorCode.BAD_BODY
                    .error("The body has the unknown field \"" + e.getPropertyName() + "\"")
                    .withHint("Its fields are "
                            + e.getKnownPropertyIds().stream()
                                    .map(String::valueOf)
                                    .sorted()
                                    .collect(joining(", ")) + ".");
        } catch (JsonMappingException e) {
            if (e.getCause() instanceof FanfoldException refusal) {
                throw refusal;
            } else if (e.getCause() instanceof JsonParseException malformed) {
                throw Json.malformed(malformed);
            }
            throw ErrorCode.BAD_BODY.error(
                    e.getPath().isEmpty()
                            ? "The body must be one JSON object"
                            : "The field \"" + e.getPath().get(0).getFieldName()
                                    + "\" has a value of the wrong type or size");
        } catch (IOException e) {
            throw Json.malformed(e);
        }
    }

    void sendJson(int status, Object value) throws IOException {
        send(status, JSON, Json.write(value));
    }

    void send(int status, String contentType, byte[] body) throws IOException {
        output(status, contentType).write(body);
    }

    void send(int status, String contentType, Bytes body) throws IOException {
        body.drainTo(output(status, contentType));
    }

    void send(Answer answer) throws IOException {
        answer.headers().forEach(context::header);
        new ClientOutput(this, context.status(answer.status()).outputStream()).write(answer.body());
    }

    /** The body, compressed if the client takes that. */
    OutputStream output(int status, String contentType) {
        return new ClientOutput(
                this, context.status(status).contentType(contentType).outputStream());
    }

    OutputStream uncompressedOutput() throws IOException {
        return new ClientOutput(this, context.res().getOutputStream());
    }

    /** Runs a blocking read or write, which ends after {@code patience}, or sooner if others need the request's place. */
    int awaitClient(Duration patience, ClientPace.Transfer transfer) throws IOException {
        EndPoint socket = ServletContextRequest.getServletContextRequest(context.req())
                .getConnectionMetaData()
                .getConnection()
                .getEndPoint();
        long idleTimeout = socket.getIdleTimeout();
        try {
            // An idle timeout ends a read and, unlike closing, leaves the connection able to carry the error.
            return allowance.client().await(transfer, patience, () -> socket.setIdleTimeout(1));
        } catch (FanfoldException e) {
            socket.setIdleTimeout(idleTimeout);
            throw e;
        }
    }

    private int receive(InputStream stream, byte[] buffer) throws IOException {
        return awaitClient(allowance.timeLeft(), () -> stream.read(buffer));
    }
}
