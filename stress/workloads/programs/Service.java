import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.jar.JarFile;

/** A Spring Boot jar on the class path, run in this JVM on a loopback port, with clients that ask it for its root. */
public final class Service {
    private static final byte[] REQUEST = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n".getBytes(StandardCharsets.US_ASCII);
    private static final InetAddress HOST = InetAddress.getLoopbackAddress();

    public static void load(String jar, int clients) throws Exception {
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, HOST)) {
            port = free.getLocalPort();
        }
        String main;
        try (JarFile file = new JarFile(jar)) {
            main = file.getManifest().getMainAttributes().getValue("Main-Class");
        }
        String[] arguments = {"--server.address=" + HOST.getHostAddress(), "--server.port=" + port,
            "--server.tomcat.max-keep-alive-requests=-1", "--server.tomcat.keep-alive-timeout=-1"};
        Class.forName(main).getMethod("main", String[].class).invoke(null, (Object) arguments);
        for (int i = 0; i < clients; i++) {
            Socket socket = new Socket(HOST, port);
            socket.setTcpNoDelay(true);
            InputStream in = new BufferedInputStream(socket.getInputStream());
            Load.add(() -> {
                socket.getOutputStream().write(REQUEST);
                readResponse(in);
            });
        }
    }

    private static void readResponse(InputStream in) throws IOException {
        String status = readLine(in);
        if (!status.startsWith("HTTP/1.1 200")) throw new IOException("the service answered " + status);
        int length = -1;
        for (String header; !(header = readLine(in)).isEmpty(); ) {
            if (header.toLowerCase(Locale.ROOT).startsWith("content-length:")) length = Integer.parseInt(header.substring(15).trim());
        }
        if (length >= 0) {
            skip(in, length);
            return;
        }
        do {
            length = Integer.parseInt(readLine(in), 16);
            skip(in, length + 2);
        } while (length > 0);
    }

    private static void skip(InputStream in, long bytes) throws IOException {
        while (bytes > 0) {
            next(in);
            bytes -= 1 + in.skip(bytes - 1);
        }
    }

    private static String readLine(InputStream in) throws IOException {
        StringBuilder line = new StringBuilder();
        for (int b; (b = next(in)) != '\n'; ) line.append((char) b);
        return line.toString().trim();
    }

    private static int next(InputStream in) throws IOException {
        int b = in.read();
        if (b < 0) throw new EOFException("the service closed the connection");
        return b;
    }
}
