import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Serves one file by HTTP, on the loopback address. */
public final class FileServer {
    private static final List<String> REQUESTS = new CopyOnWriteArrayList<>();

    /** Returns the port. */
    public static int serve(String target, String file) throws IOException {
        byte[] content = Files.readAllBytes(Paths.get(file));
        ServerSocket server = new ServerSocket(0, 50, InetAddress.getByName("127.0.0.1"));
        Threads.start("server", () -> {
            while (true) {
                try (Socket client = server.accept()) {
                    answer(client, target, content);
                }
            }
        });
        return server.getLocalPort();
    }

    /** The targets that were asked for, one a line. */
    public static String requests() {
        return String.join("\n", REQUESTS);
    }

    private static void answer(Socket client, String target, byte[] content) throws IOException {
        BufferedReader in = new BufferedReader(new InputStreamReader(client.getInputStream(), StandardCharsets.UTF_8));
        String wanted = in.readLine().split(" ")[1];
        for (String header = "-"; header != null && !header.isEmpty(); ) header = in.readLine();
        REQUESTS.add(wanted);
        boolean found = wanted.equals(target);
        String head = "HTTP/1.0 " + (found ? "200 OK" : "404 Not Found") + "\r\nContent-Length: "
                + (found ? content.length : 0) + "\r\n\r\n";
        client.getOutputStream().write(head.getBytes(StandardCharsets.UTF_8));
        if (found) client.getOutputStream().write(content);
    }
}
