# A Service balances connections, not RPCs. gRPC clients with one long connection need an ingress or mesh that speaks HTTP/2.
apiVersion: v1
kind: Service
metadata:
  name: dialtongue
spec:
  ports:
    - { name: grpc, port: 50051, targetPort: grpc, appProtocol: kubernetes.io/h2c }
    - { name: http, port: 8080, targetPort: http }
