import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;

/** Waits for a broker, and makes topics there. Arguments: its address, the partitions of each, their names. */
final class CreateTopics {
  private CreateTopics() {}

  public static void main(String[] arguments) throws Exception {
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", arguments[0]))) {
      for (String name : List.of(arguments).subList(2, arguments.length)) {
        admin.createTopics(List.of(new NewTopic(name, Integer.parseInt(arguments[1]), (short) 1))).all().get();
      }
    }
  }
}
