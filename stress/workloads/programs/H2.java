import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.Random;

/** The H2 database in memory, with clients that update and query one table. */
public final class H2 {
    private static final int ROWS = 20_000;
    private static final List<Connection> CLIENTS = new ArrayList<>();

    public static void open(String jar, int clients) throws Exception {
        ClassLoader loader = new URLClassLoader(new URL[] {new File(jar).toURI().toURL()});
        Driver driver = (Driver) loader.loadClass("org.h2.Driver").getConstructor().newInstance();
        for (int i = 0; i < clients; i++) CLIENTS.add(driver.connect("jdbc:h2:mem:bank", new Properties()));
        try (Statement statement = CLIENTS.get(0).createStatement()) {
            statement.execute("create table account(id int primary key, owner varchar, balance bigint)");
            statement.execute("insert into account select x, 'owner ' || mod(x, 50), 0 from system_range(1, " + ROWS + ")");
        }
    }

    /** Returns the nanoseconds that so many transactions of each client took. */
    public static long run(int transactions) throws InterruptedException {
        long start = System.nanoTime();
        List<Thread> threads = new ArrayList<>();
        for (Connection client : CLIENTS) {
            Random random = new Random(threads.size());
            threads.add(Threads.start("client", () -> transact(client, random, transactions)));
        }
        Threads.joinAll(threads);
        return System.nanoTime() - start;
    }

    private static void transact(Connection client, Random random, int transactions) throws SQLException {
        try (PreparedStatement update = client.prepareStatement("update account set balance = balance + 1 where id = ?");
                PreparedStatement query = client.prepareStatement(
                        "select owner, sum(balance) from account where id between ?1 and ?1 + 100 group by owner")) {
            for (int i = 0; i < transactions; i++) {
                update.setInt(1, 1 + random.nextInt(ROWS));
                update.executeUpdate();
                query.setInt(1, 1 + random.nextInt(ROWS));
                try (ResultSet rows = query.executeQuery()) {
                    while (rows.next()) Cpu.sink = rows.getLong(2);
                }
            }
        }
    }
}
