import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Properties;
import java.util.Random;

/** The H2 database in memory, with clients that update and query one table. */
public final class H2 {
    private static final int ROWS = 20_000;

    public static void load(String jar, int clients) throws Exception {
        ClassLoader loader = new URLClassLoader(new URL[] {new File(jar).toURI().toURL()});
        Driver driver = (Driver) loader.loadClass("org.h2.Driver").getConstructor().newInstance();
        for (int i = 0; i < clients; i++) {
            Connection client = driver.connect("jdbc:h2:mem:bank", new Properties());
            if (i == 0) fill(client);
            Load.add(transaction(client, new Random(i)));
        }
    }

    private static void fill(Connection client) throws SQLException {
        try (Statement statement = client.createStatement()) {
            statement.execute("create table account(id int primary key, owner varchar, balance bigint)");
            statement.execute("insert into account select x, 'owner ' || mod(x, 50), 0 from system_range(1, " + ROWS + ")");
        }
    }

    private static Threads.Work transaction(Connection client, Random random) throws SQLException {
        PreparedStatement update = client.prepareStatement("update account set balance = balance + 1 where id = ?");
        PreparedStatement query = client.prepareStatement(
                "select owner, sum(balance) from account where id between ?1 and ?1 + 100 group by owner");
        return () -> {
            update.setInt(1, 1 + random.nextInt(ROWS));
            update.executeUpdate();
            query.setInt(1, 1 + random.nextInt(ROWS));
            try (ResultSet rows = query.executeQuery()) {
                while (rows.next()) Cpu.sink = rows.getLong(2);
            }
        };
    }
}
