package io.fanfold.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fanfold.database.Resource;
import io.javalin.http.HandlerType;
import java.util.List;

/** The console's files. They hold no data, so they need no token; the page asks for one. */
public final class Console {
    private static final String POLICY =
            "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:;"
                    + " base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

    private Console() {}

    public static void addTo(Router router) {
        serve(router, "/", "index.html", "text/html");
        serve(router, "/console/console.css", "console.css", "text/css");
        for (String script : List.of("main.js", "page.js", "shards.js", "browse.js", "exports.js")) {
            serve(router, "/console/" + script, script, "text/javascript");
        }
    }

    private static void serve(Router router, String path, String file, String type) {
        byte[] content = Resource.read(Console.class, "console/" + file).getBytes(UTF_8);
        router.add(HandlerType.GET, path, Tokens.Access.OPEN, exchange -> {
            exchange.context().header("Content-Security-Policy", POLICY).header("Cache-Control", "no-cache");
            exchange.send(200, type + "; charset=utf-8", content);
        });
    }
}
