package io.fanfold.fanout;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

class MessagesTest {
    @Test
    void aMessageIsPricedByItsHeaderAlone() {
        byte[] row = ByteBuffer.allocate(7)
                .put((byte) 'D')
                .putInt(900_000_000)
                .putShort((short) 1)
                .array();
        byte[] line = ByteBuffer.allocate(5).put((byte) 'd').putInt(900_000_004).array();

        assertThat(new Messages().scan(row, 0, row.length, 1)).isGreaterThan(900_000_000);
        assertThat(new Messages().scan(line, 0, line.length, 1)).isEqualTo(2 * Messages.streamedRowCost(900_000_000));
    }

    @Test
    void thePriceDoesNotDependOnWhereReadsEnd() {
        ByteBuffer stream = ByteBuffer.allocate(100);
        stream.put((byte) '1').putInt(4);
        stream.put((byte) 'D').putInt(6).putShort((short) 0);
        stream.put((byte) 'D').putInt(14).putShort((short) 1).putInt(4).put("DDDD".getBytes(US_ASCII));
        stream.put((byte) 'Z').putInt(5).put((byte) 'I');
        int end = stream.position();

        for (int cut = 0; cut <= end; cut++) {
            Messages messages = new Messages();
            assertThat(messages.scan(stream.array(), 0, cut, 1) + messages.scan(stream.array(), cut, end, 1))
                    .isEqualTo(24 + (24 + 8 + 8));
        }
    }
}
