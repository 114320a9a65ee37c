import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.GZIPInputStream;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/** Takes OTLP and Pyroscope's pprof on the loopback address, and adds up the samples' values. */
public final class Receiver {
    private static HttpServer server;
    private static int status = 200;
    private static int retryAfter;
    private static int stillAccepted;
    private static long total;
    private static long notBefore = System.nanoTime();
    private static final List<String> JOURNAL = new ArrayList<>();

    /** Returns the port. */
    public static int start() throws IOException {
        return serve(HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0));
    }

    public static int startWithTls(String keyStore, String password) throws IOException, GeneralSecurityException {
        KeyStore store = KeyStore.getInstance("PKCS12");
        try (InputStream in = new FileInputStream(keyStore)) {
            store.load(in, password.toCharArray());
        }
        KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        keys.init(store, password.toCharArray());
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), null, null);
        HttpsServer secure = HttpsServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        secure.setHttpsConfigurator(new HttpsConfigurator(context));
        return serve(secure);
    }

    public static void stop() {
        server.stop(0);
    }

    /** After so many more requests, it answers with this status. Status 0 closes the connection unanswered. */
    public static synchronized void answer(int accepted, int newStatus, int retryAfterSeconds) {
        stillAccepted = accepted;
        status = newStatus;
        retryAfter = retryAfterSeconds;
    }

    public static synchronized long total() {
        return total;
    }

    /** A line for each request: the status, EARLY if it did not wait, the URL, the credentials and the resource. */
    public static synchronized String journal() {
        return String.join("\n", JOURNAL);
    }

    private static int serve(HttpServer created) {
        server = created;
        server.createContext("/", Receiver::handle);
        server.start();
        return server.getAddress().getPort();
    }

    private static synchronized void handle(HttpExchange exchange) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        InputStream in = new GZIPInputStream(exchange.getRequestBody());
        for (int next; (next = in.read()) >= 0; ) bytes.write(next);
        ByteBuffer body = ByteBuffer.wrap(bytes.toByteArray());
        boolean otlp = exchange.getRequestURI().getPath().equals("/v1development/profiles");
        String credentials = exchange.getRequestHeaders().getFirst("Authorization");
        int answer = stillAccepted-- > 0 ? 200 : status;
        JOURNAL.add(answer + (System.nanoTime() < notBefore ? " EARLY " : " ") + exchange.getRequestURI().getPath() + "?"
                + exchange.getRequestURI().getQuery() + " " + credentials + (otlp ? resourceOf(body) : ""));
        if (answer == 200) {
            // Of pprof's two values, the second is the weight.
            for (ByteBuffer values : otlp ? find(body, 1, 2, 2, 2, 4) : find(body, 2, 2)) {
                if (!otlp) varint(values);
                total += varint(values);
            }
            exchange.sendResponseHeaders(200, -1);
        } else if (answer != 0) {
            notBefore = System.nanoTime() + retryAfter * 1_000_000_000L;
            exchange.getResponseHeaders().add("Retry-After", String.valueOf(retryAfter));
            exchange.sendResponseHeaders(answer, 0);
            exchange.getResponseBody().write(("not now, " + credentials).getBytes(StandardCharsets.UTF_8));
        }
        exchange.close();
    }

    private static String resourceOf(ByteBuffer body) {
        StringBuilder text = new StringBuilder();
        for (ByteBuffer attribute : find(body, 1, 1, 1)) {
            for (ByteBuffer value : find(attribute, 2, 1)) {
                text.append(' ').append(StandardCharsets.UTF_8.decode(find(attribute, 1).get(0)));
                text.append('=').append(StandardCharsets.UTF_8.decode(value));
            }
        }
        return text.toString();
    }

    /** The contents at the end of a path of field numbers. */
    private static List<ByteBuffer> find(ByteBuffer message, int... path) {
        List<ByteBuffer> found = new ArrayList<>();
        found.add(message.duplicate());
        for (int field : path) {
            List<ByteBuffer> children = new ArrayList<>();
            for (ByteBuffer in : found) {
                while (in.hasRemaining()) {
                    long tag = varint(in);
                    long number = (tag & 7) == 1 ? in.getLong() : varint(in);
                    if ((tag & 7) != 2) continue;
                    byte[] content = new byte[(int) number];
                    in.get(content);
                    if (tag >> 3 == field) children.add(ByteBuffer.wrap(content));
                }
            }
            found = children;
        }
        return found;
    }

    private static long varint(ByteBuffer in) {
        long value = 0;
        for (int shift = 0; ; shift += 7) {
            byte next = in.get();
            value |= (next & 0x7fL) << shift;
            if (next >= 0) return value;
        }
    }
}
