package io.fanfold.fanout;

import java.io.IOException;
import java.net.Socket;
import java.util.Properties;
import javax.net.ssl.SSLSocket;
import org.postgresql.PGProperty;
import org.postgresql.core.SocketFactoryFactory;
import org.postgresql.ds.PGSimpleDataSource;
import org.postgresql.ssl.WrappedFactory;
import org.postgresql.util.PSQLException;

/** The {@link Wire} for encrypted connections. Keys and trust are left to the factory that the URL asks for. */
public final class TlsWire extends WrappedFactory {
    /** The driver calls this, with the connection's settings. */
    public TlsWire(Properties settings) throws PSQLException {
        Properties original = new Properties(settings);
        PGProperty.SSL_FACTORY.set(original, PGProperty.SSL_FACTORY_ARG.getOrDefault(settings));
        factory = SocketFactoryFactory.getSslSocketFactory(original);
    }

    static void install(PGSimpleDataSource source) {
        source.setSslfactoryarg(source.getSslfactory());
        source.setSslfactory(TlsWire.class.getName());
    }

    @Override
    public Socket createSocket(Socket plain, String host, int port, boolean autoClose) throws IOException {
        ((Wire.PlainSocket) plain).encrypt();
        return new TlsSocket((SSLSocket) super.createSocket(plain, host, port, autoClose), plain);
    }
}
